# shellcheck shell=bash
# What scripts/run and scripts/test share. Sourced, not run.

# shellcheck disable=SC2034 # read by the scripts that source this
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

say() { printf '==> %s\n' "$*" >&2; }

# Runs an apt-get command, and again for as long as another program holds one of its locks. Its own
# option to wait covers only dpkg's lock, not those of the lists and the downloads.
when_unlocked() {
  local errors status waiting=
  while true; do
    status=0
    { errors=$(LC_ALL=C "$@" 2>&1 >&3 </dev/null) || status=$?; } 3>&2
    [[ $status != 0 && $errors == *'Could not get lock'* ]] || break
    [[ $waiting ]] || say "Waiting for another package manager to finish. ${errors%%$'\n'*}"
    waiting=1
    sleep 2
  done
  [[ -z $errors ]] || printf '%s\n' "$errors" >&2
  return "$status"
}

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
  local apt_get=(when_unlocked "${sudo[@]}" env LC_ALL=C DEBIAN_FRONTEND=noninteractive apt-get -qq)
  "${apt_get[@]}" update
  "${apt_get[@]}" install -y --no-remove --no-install-recommends "${missing[@]}" || {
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

# Makes the command `diarized` this binary, by a link in a folder on the PATH. It replaces the link
# to another checkout's build, and nothing else.
put_on_path() {
  local binary=$1 found folder folders=("${HOME:-}/.local/bin" "$(dirname "$(command -v cargo)")" /usr/local/bin)
  found=$(command -v diarized) || true
  [[ $found && $(readlink "$found") == "$binary" || $found == "$binary" ]] && return
  [[ -z $found ]] || folders=("$(dirname "$found")")
  for folder in "${folders[@]}"; do
    [[ :$PATH: == *":$folder:"* && -w $folder ]] || continue
    if [[ ! -e $folder/diarized || $(readlink "$folder/diarized") == */release/diarized ]]; then
      say "Linking $folder/diarized to this build, so that the command \`diarized\` works"
      ln -sfn "$binary" "$folder/diarized"
      return
    fi
  done
  say "${found:+$found is another diarized. }For the command \`diarized\` to be this build: export PATH=$(printf %q "$(dirname "$binary")"):\$PATH"
}
