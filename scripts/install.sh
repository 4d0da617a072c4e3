# shellcheck shell=bash
# What the other scripts share: each function installs something unless it is already there.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

debian_packages() {
  local missing=() package as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# The tests that need a second user run in a user namespace, where an ordinary user's subordinate ids stand for others.
subordinate_ids() {
  local first user
  user=$(id -un)
  if ((EUID != 0)) && ! getsubids "$user" &>/dev/null; then
    first=$(cat /etc/sub[ug]id | awk -F: -v end=100000 '$2 + $3 > end { end = $2 + $3 } END { print end }')
    sudo usermod --add-subuids "$first-$((first + 65535))" --add-subgids "$first-$((first + 65535))" "$user"
  fi
}

# Debian 12 calls its current Rust `rustc-web`.
rust() {
  command -v cargo >/dev/null || debian_packages ca-certificates cargo-web rustc-web rustfmt-web rust-web-clippy
}

# conda_forge NAME PACKAGE...: puts the packages in .external/toolchains/NAME.
conda_forge() {
  local prefix=$PWD/.external/toolchains/$1
  shift
  [[ ! -e $prefix/.complete ]] || return 0
  rm -rf "$prefix"
  if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
  else
    debian_packages python3-pip
    [[ -d .external/rattler ]] || python3 -m pip install --quiet --target .external/rattler py-rattler
    PYTHONPATH=.external/rattler python3 -c 'import asyncio, rattler, sys
solving = rattler.solve(["conda-forge"], sys.argv[2:], virtual_packages=rattler.VirtualPackage.detect())
asyncio.run(rattler.install(asyncio.run(solving), sys.argv[1], show_progress=False))' "$prefix" "$@"
  fi
  touch "$prefix/.complete"
}

# python_tools PACKAGE...: puts the packages in a virtual environment of the system's Python, .external/python.
python_tools() {
  local prefix=$PWD/.external/python
  [[ ! -e $prefix/.complete ]] || return 0
  /usr/bin/python3 -m venv --clear "$prefix"
  "$prefix/bin/python" -m pip install --quiet --upgrade "$@"
  touch "$prefix/.complete"
}

# Drivers for Clang that use the libraries and the linker of the AArch64 GCC.
clang_for_aarch64() {
  local folder=$PWD/.external/toolchains driver
  mkdir -p "$folder/clang-aarch64"
  for driver in clang clang++; do
    [[ -x $folder/clang-aarch64/$driver ]] && continue
    cat >"$folder/clang-aarch64/$driver" <<END
#!/bin/sh
gcc=\$(dirname "\$0")/../aarch64
exec $driver-22 --target=aarch64-conda-linux-gnu --start-no-unused-arguments --gcc-toolchain="\$gcc" \\
  --sysroot="\$gcc/aarch64-conda-linux-gnu/sysroot" -B"\$gcc/bin" --end-no-unused-arguments "\$@"
END
    chmod +x "$folder/clang-aarch64/$driver"
  done
}
