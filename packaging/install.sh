#!/bin/sh
# Installs firn from a release's archive, after checking its sum.
set -eu
umask 022

# A release's copy of this script knows where that release is.
published=''

usage() {
  cat <<'USAGE'
usage: sh install.sh [--prefix DIR] [--static] [SOURCE]
       sh install.sh [--prefix DIR] --uninstall

SOURCE is the address of a release's downloads, or a folder that holds SHA256SUMS and an archive.

  --prefix DIR   install under DIR (default: ~/.local)
  --static       take the build that needs no C library, even where there is glibc
  --uninstall    remove what this script installed under the prefix
USAGE
}

fail() {
  printf 'install.sh: %s\n' "$*" >&2
  exit 1
}

has_recent_glibc() {
  version=$(getconf GNU_LIBC_VERSION 2>/dev/null) || return 1
  minor=${version#glibc 2.}
  [ "${minor%%.*}" -ge 28 ]
}

choose_target() {
  [ "$(uname -s)" = Linux ] || fail "there are archives for Linux alone; elsewhere, build firn with cargo"
  machine=$(uname -m)
  case $machine in
    x86_64 | aarch64) ;;
    *) fail "firn runs on x86-64 and AArch64, and this machine is $machine" ;;
  esac
  if [ -z "$static" ] && has_recent_glibc; then libc=gnu; else libc=musl; fi
  target=$machine-unknown-linux-$libc
}

# Copies one of the release's files into the scratch directory.
get() {
  case $source in
    http://* | https://*)
      if command -v curl >/dev/null; then
        curl -fsSL -o "$scratch/$1" "${source%/}/$1"
      else
        wget -q -O "$scratch/$1" "${source%/}/$1"
      fi
      ;;
    *) cp -- "$source/$1" "$scratch/$1" ;;
  esac || fail "cannot get $1 from $source; give the address of a release's downloads, or a folder that holds them"
}

# Removes the files that the last installation listed, except those that the file $1 lists.
remove_files_except() {
  [ -f "$prefix/$list" ] || return 0
  while IFS= read -r file; do
    grep -qxF "$file" "$1" || rm -f -- "$prefix/$file"
  done <"$prefix/$list"
}

# A folder on the way may be a link. The file itself is replaced, and never written through one.
put() {
  mkdir -p -- "$(dirname -- "$prefix/$1")" && rm -f -- "$prefix/$1" && cp -- "$unpacked/$1" "$prefix/$1"
}

uninstall() {
  [ -f "$prefix/$list" ] || fail "this script has installed nothing under $prefix; name another place with --prefix"
  remove_files_except /dev/null
  rm -- "$prefix/$list"
  for own in doc/firn/docs doc/firn/examples doc/firn firn/apparmor firn; do
    rmdir -- "$prefix/share/$own" 2>/dev/null || true
  done
  echo "Removed firn from $prefix. Your profiles, history and records are still there."
}

install() {
  if [ -z "$source" ] && [ -f "$(dirname -- "$0")/SHA256SUMS" ]; then source=$(dirname -- "$0"); fi
  [ -n "$source" ] || fail "say where the release is; see --help"
  choose_target
  scratch=$(mktemp -d)
  # The binary is tried where it will run, as /tmp may run no programs.
  new=$prefix/bin/.firn.$$
  trap 'rm -rf -- "$scratch" "$new"' EXIT
  trap 'exit 1' HUP INT TERM

  get SHA256SUMS
  line=$(tr -d '\r' <"$scratch/SHA256SUMS" | grep -E "[0-9a-f]{64} [ *]firn-[0-9A-Za-z.+-]+-$target\.tar\.gz\$" | tail -n 1)
  [ -n "$line" ] || fail "the SHA256SUMS of $source lists no archive for $target"
  archive=${line##*[ *]}
  get "$archive"
  sum=$(sha256sum <"$scratch/$archive")
  case $line in
    *"${sum%% *} "*) ;;
    *) fail "$archive does not have the sum that SHA256SUMS lists, so nothing was installed; download both again" ;;
  esac
  tar -C "$scratch" -xzf "$scratch/$archive"
  unpacked=$scratch/${archive%.tar.gz}

  { mkdir -p -- "$prefix/bin" "$prefix/share/firn" && cp -- "$unpacked/bin/firn" "$new"; } ||
    fail "cannot write to $prefix; name another place with --prefix"
  version=$("$new" --version) || fail "the build for $target does not run here, so nothing was installed; try --static"
  tar -tzf "$scratch/$archive" | sed -e '/\/$/d' -e 's|^[^/]*/||' >"$scratch/list"
  remove_files_except "$scratch/list"
  cp -- "$scratch/list" "$prefix/$list"
  while IFS= read -r file; do
    [ "$file" = bin/firn ] || put "$file" || fail "cannot write $prefix/$file; mend that and run this again"
  done <"$scratch/list"
  # A rename leaves a firn that is running alone.
  mv -f -- "$new" "$prefix/bin/firn"

  echo "Installed $version as $prefix/bin/firn."
  found=$(command -v firn) || found=''
  if [ -z "$found" ]; then
    echo "Add $prefix/bin to your PATH."
  elif [ "$(readlink -f -- "$found")" != "$(readlink -f -- "$prefix/bin/firn")" ]; then
    echo "Your PATH finds $found first. Remove that one, or put $prefix/bin before it."
  fi
  echo "Run 'firn doctor' to see what this machine can enforce."
}

# Nothing runs until the whole script has arrived.
main() {
  prefix=${HOME:-}/.local static='' source=$published action=install
  list=share/firn/installed-files
  while [ $# -gt 0 ]; do
    case $1 in
      --prefix) prefix=${2:?needs a directory} && shift ;;
      --prefix=?*) prefix=${1#*=} ;;
      --static) static=yes ;;
      --uninstall) action=uninstall ;;
      -h | --help) action=usage ;;
      -*) fail "unknown option $1; see --help" ;;
      *) source=$1 ;;
    esac
    shift
  done
  # No shell expands the tilde in --prefix=~/DIR.
  case $prefix in \~ | \~/*) prefix=$HOME${prefix#?} ;; esac
  "$action"
}

main "$@"
