"""The check of the layers, on a small tree with the project's own table."""

import shutil
import subprocess

from check_layers import ROOT, faults

FILES = {
    "cli/main.c": '#include <wick/wick.h>\n#include "../src/base/base.h"\n',
    "src/base/base.h": "void high(void);\nvoid low(void);\n",
    "src/base/low.c": '#include "base/base.h"\nvoid low(void) { high(); }\n',
    "src/cpu/simd/vector.h": '#include "base/base.h"\n#include "gpu/gpu.h"\n',
    "src/gpu/gpu.h": '#include "driver.h"\n',
    "src/gpu/protocol.h": "",
    "src/ops/high.c": '#include "base/base.h"\nvoid high(void) { low(); }\n',
    "src/stray/stray.h": '#include "base/base.h"\n',
    "src/tensor/tensor.h": '#include "cpu/simd/vector.h"\n',
    "worker/driver.h": '#include "gpu/protocol.h"\n#include "tensor/tensor.h"\n',
}


def test_each_use_that_does_not_go_down_is_named(tmp_path):
    (tmp_path / "docs").mkdir()
    shutil.copy(ROOT / "docs/architecture.md", tmp_path / "docs")
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for name in ("src/base/low.c", "src/ops/high.c"):
        compiled = tmp_path / f"build/CMakeFiles/wick_core.dir/{name}.o"
        compiled.parent.mkdir(parents=True)
        subprocess.run(["cc", "-Isrc", "-c", name, "-o", compiled], cwd=tmp_path, check=True)
    assert faults(tmp_path, tmp_path / "build") == [
        "cli/main.c includes src/base/base.h",
        "src/base/low.c uses high of src/ops/high.c",
        "src/cpu/simd/vector.h includes src/gpu/gpu.h",
        "src/gpu/gpu.h includes worker/driver.h",
        "src/stray/stray.h includes src/base/base.h",
        "src/tensor/tensor.h includes src/cpu/simd/vector.h",
        "worker/driver.h includes src/tensor/tensor.h",
    ]
