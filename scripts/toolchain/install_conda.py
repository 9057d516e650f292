"""Installs conda-forge packages without conda: install_conda.py DOWNLOADS PREFIX PACKAGE..."""

import asyncio
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def main(downloads: Path, prefix: Path, packages: list[str]) -> None:
    records = await solve(
        ["conda-forge"],
        packages,
        gateway=Gateway(cache_dir=downloads / "index", show_progress=True),
        virtual_packages=VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print(f"    {len(records)} packages, {megabytes:.0f} MB less what is cached", flush=True)
    await install(records, prefix, cache_dir=downloads / "packages", show_progress=True)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
