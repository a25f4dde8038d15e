"""Each reader of interfaces, on a small package before and after breaks and harmless changes."""

import re
import subprocess
import sys

import pytest

from check_api import complaints
from interfaces import c, command, mojo, ocaml, python, r
from interfaces.entries import breaks, name_of


def read_c(folder, text):
    (folder / "wick").mkdir()
    (folder / "wick/wick.h").write_text(text)
    defined = "".join(f"void wk_{name}(void) {{}}\n" for name in text.split("//")[1].split())
    subprocess.run(["cc", "-xc", "-c", "-", "-o", folder / "o"], input=defined.encode(), check=True)
    return c.read(folder, folder / "o")


def read_python(folder, text):
    (folder / "sample").mkdir()
    (folder / "sample/__init__.py").write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        entries = list(python.read("sample"))
    del sys.modules["sample"]
    return entries


def read_r(folder, text):
    for name in ("R", "man"):
        (folder / name).mkdir()
    code, exported, method = text.split("#")
    (folder / "R/code.R").write_text(code)
    (folder / "NAMESPACE").write_text(f"export({exported})\nS3method(print, thing)\n")
    (folder / "man/methods_gen.Rd").write_text(f"\\item{{\\code{{x${method}}}}}{{Text.}}\n")
    return r.read(folder)


def read_ocaml(folder, text):
    (folder / "wick.mli").write_text(text)
    subprocess.run(["ocamlc", "-c", "wick.mli"], cwd=folder, check=True)
    return ocaml.read(folder)


def read_mojo(folder, text):
    (folder / "sample").mkdir()
    imports, code = text.split("#")
    (folder / "sample/__init__.mojo").write_text(f"from .code import {imports}\n")
    (folder / "sample/code.mojo").write_text(code)
    return mojo.read(folder / "sample")


def read_command(_, text):
    return command.read([sys.executable, "-c", f"print({text!r})"])


# <before|after> marks a change. The names of the entries that must then be broken follow the text.
SAMPLES = {
    read_c: (
        """<void wk_removed(void);|void wk_added(void);>
void wk_undefined(void);
<int|long> wk_result(void);
void wk_argument(<int|double> a);
void wk_longer(int a<|, int b>);
void wk_renamed_argument(int <a|b>);
enum { WK_FIRST, <|WK_INSERTED,> WK_MOVED };
enum { WK_BIT = 1 + <1|3><|, WK_APPENDED> };
#define WK_LIMIT <8|9>
typedef <long|int> wk_kind;
struct wk_grown { long size; double a; <|double b;> };
struct wk_shifted { long size; <|double b;> double a; };
struct wk_retyped { long size; <double|long> a; };
struct wk_fixed { long bits; <|long more;> };
// <removed undefined|added> result argument longer renamed_argument
""",
        "wk_removed wk_undefined wk_result wk_argument wk_longer WK_MOVED WK_BIT WK_LIMIT wk_kind "
        "wk_shifted.a wk_retyped.a wk_fixed",
    ),
    read_python: (
        """<import os|>
def <removed|added>(): ...
def <_private|_hidden>(): ...
def renamed(<a|b>): ...
def default(a=<1|2>): ...
def required(a<|, b>): ...
def inserted(a, <|c=1, >b=1): ...
def by_keyword(a, <|*, >b=1): ...
def lost_default(a<=1|>): ...
def before_rest(a, <|b=1, >*rest): ...
def grown(a<|=0>, b=(1, 2), <|c=1, >*, <|d=1, >e=1): ...
class Base:
    def kept(self): ...
    def <method|other>(self): ...
    def <__len__|__iter__>(self): ...
class Layer(Base):
    def __init__(self, <size|width>): ...
    def <kept|more>(self): ...
class Orphan<(Base)|>: ...
class Given:
    def __init__(self, <a|b>): "Only wick makes these."
def elsewhere(module=__import__("<os|re>")): ...
""",
        "sample.removed sample.renamed sample.default sample.required sample.inserted "
        "sample.by_keyword sample.lost_default sample.before_rest sample.Base.method "
        "sample.Base.__len__ sample.Layer sample.Orphan",
    ),
    read_r: (
        """hidden = function() 0
default = function(a = <1|2>) 0
grown = function(a, <|b = 1, >c = 2) 0
dots = function(a, ..., <|b = 1, >c = 2) 0
print.thing = function(<x|object>, ...) 0
layer = structure(function(...) 0, definition = list(classes = "layer", members = list(
  initialize = function(<size|width>) 0, <reset|clear> = function() 0,
  on_<begin|end> = function() 0)))
tensor_fields = list(<shape|sizes> = function(x) 0)
tensor_methods = list(item = function(x<|, digits = 1>) 0, to = function(x, <device|place>) 0)
#<hidden, |>default, grown, dots, layer#sum(dim = <1|2>)""",
        "hidden default grown print.thing layer layer$reset tensor$shape tensor$to tensor$sum",
    ),
    read_ocaml: (
        """type t = Kept | <Gone|New>
val <removed|added> : int
val result : int -> <int|float>
val label : <size|width>:int -> unit
val grown : <|?more:int -> >?scale:float -> (int -> int) -> unit
val option : <?scale:float -> |>unit -> unit
module Inner : sig val ( + ) : int -> <|int -> >int end
""",
        "Wick Wick.removed Wick.result Wick.label Wick.option Wick.Inner.+",
    ),
    read_mojo: (
        """<hidden, |>Layer, grown, result#
def hidden(): pass
def grown(a: Int<|, b: Int = 1>): pass
def result() -> <Int|Float64>: return 1
struct Layer:
    var <size|width>: Int
    def run(self, <a|b>: Int): pass
    def adopt(self, _<a|b>: Int): pass
""",
        "sample.hidden sample.result sample.Layer.size sample.Layer.run",
    ),
    read_command: (
        """Usage: wick doctor [--<json|brief>] <[DEVICE]|DEVICE>
       wick inspect <|[--all] >FILE<| [MORE...]>
       wick <run|start> SCRIPT
""",
        "wick wick wick",
    ),
}


@pytest.mark.parametrize("read", SAMPLES)
def test_breaks_are_found_and_nothing_else(read, tmp_path):
    text, expected = SAMPLES[read]
    versions = []
    for side in "12":
        (tmp_path / side).mkdir()
        version = re.sub(r"<([^<|]*)\|((?:->|[^>])*)>", rf"\{side}", text)
        versions.append(set(read(tmp_path / side, version)))
    found = [name_of(message.split(maxsplit=1)[1]).split()[0] for message in breaks(*versions)]
    assert sorted(found) == sorted(expected.split())


def test_an_addition_must_be_recorded_and_a_break_admitted(tmp_path):
    record = tmp_path / "record.txt"
    record.write_text("f(a)\n")
    assert not complaints(record, {"f(a)"}, writes=False, may_break=False)
    assert "make records`" in complaints(record, {"f(a)", "e"}, writes=False, may_break=False)[-1]
    assert not complaints(record, {"f(a)", "e"}, writes=True, may_break=False)
    assert "BREAKING" in complaints(record, {"e"}, writes=True, may_break=False)[-1]
    assert record.read_text() == "e\nf(a)\n"
    assert not complaints(record, {"e"}, writes=True, may_break=True)
    assert record.read_text() == "e\n"
