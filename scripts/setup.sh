# shellcheck shell=bash
# What scripts/run and scripts/test share. Sourced, not run.

# shellcheck disable=SC2034 # read by the scripts that source this
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

say() { printf '==> %s\n' "$*" >&2; }

# Installs those of these Debian packages that are missing, and says so.
need_packages() {
  local missing=() sudo=() package
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian or Ubuntu. Going on as if the equivalents of these were installed: $*"
    return
  fi
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  say "Installing with apt-get: ${missing[*]}"
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-remove \
    --no-install-recommends "${missing[@]}" >&2 </dev/null || {
    say "apt-get failed. It may remove nothing: where pulseaudio would replace a desktop's PipeWire, run the tests in a container."
    exit 1
  }
}

# A C compiler for SQLite and TLS, CMake for libopus, and ALSA's headers for capture.
need_build_tools() {
  if ! command -v cargo >/dev/null; then
    say "Rust is needed, and cargo is not on PATH. Install it with rustup, then run this again."
    exit 1
  fi
  need_packages build-essential ca-certificates cmake libasound2-dev pkg-config
}
