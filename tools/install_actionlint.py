"""Install conda-forge's actionlint into the folder that is given. Debian has none."""

import asyncio
import sys

import rattler


async def install(prefix: str) -> None:
    system = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], ["actionlint 1.7.*"], virtual_packages=system)
    await rattler.install(packages, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1]))
