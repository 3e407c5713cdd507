# shellcheck shell=bash
# Sets up the conda-forge environments under build/ and builds the project. Sourced by the scripts.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../.." && pwd)

micromamba_url=${VOXMILL_MICROMAMBA_URL:-https://github.com/mamba-org/micromamba-releases/releases/download/2.3.3-0/micromamba-linux-64}
micromamba_sha256=${VOXMILL_MICROMAMBA_SHA256:-9496f94a8b78c536573c93d946ec9bba74bd9ff79ee55aaa4b546e30db8f511b}

say() { echo "voxmill: $*" >&2; }
die() { say "error: $*"; exit 1; }

fetch_micromamba() { # TARGET
  local target=$1 actual
  say "no micromamba, mamba or conda found; fetching micromamba from $micromamba_url"
  mkdir -p "$(dirname "$target")"
  if command -v curl >/dev/null; then
    curl --fail --silent --show-error --location --retry 2 --output "$target.part" "$micromamba_url"
  else
    wget --quiet --output-document "$target.part" "$micromamba_url"
  fi || die "could not download micromamba. Install curl, or micromamba, mamba or conda, and try again."
  read -r actual _ < <(sha256sum <"$target.part")
  if [ "$actual" != "$micromamba_sha256" ]; then
    rm -f "$target.part"
    die "the download's SHA-256 checksum is $actual, not $micromamba_sha256, so it was deleted." \
      "Try again, or install micromamba, mamba or conda yourself."
  fi
  chmod +x "$target.part"
  mv "$target.part" "$target"
  say "its SHA-256 checksum is right; it is kept in $target"
}

# Sets `installer`. An activated shell has conda as a function, which scripts see only as *_EXE.
find_installer() {
  local fetched=$root/build/tools/micromamba name
  for name in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}" "$fetched"; do
    installer=$(command -v "$name") && return
  done
  fetch_micromamba "$fetched"
  installer=$fetched
}

# Makes PREFIX match SPEC. The stamp is written last, so an interrupted install starts again.
# It holds the prefix too, since an environment does not survive being moved.
ensure_environment() { # SPEC PREFIX
  local spec=$root/$1 prefix=$2 wanted
  [[ $prefix == /* ]] || prefix=$root/$prefix
  wanted="# $prefix"$'\n'$(<"$spec")
  [ -f "$prefix/.installed" ] && [ "$(<"$prefix/.installed")" = "$wanted" ] && return
  [ "$(uname -sm)" = "Linux x86_64" ] || die "this script supports Linux on x86-64 only."
  find_installer
  say "installing the packages of $1 into $2 with $(basename "$installer")"
  rm -rf "$prefix"
  # What was built against the old packages is stale in ways that timestamps do not show.
  [ "$1" != environment.yml ] || rm -rf "$root"/build/{release,cpu,headless,sanitize,thread}
  local create
  case $installer in
    "$root"/build/tools/*) create=(create --quiet --yes --root-prefix "$root/build/tools/cache") ;;
    *micromamba) create=(create --quiet --yes) ;;
    *) create=(env create --quiet) ;; # older ones know no --yes here
  esac
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$installer" "${create[@]}" --prefix "$prefix" \
    --file "$spec" >&2 </dev/null ||
    die "could not install the packages of $1. Check the network and the free disk space, then try again."
  echo "$wanted" >"$prefix/.installed"
}

ensure_build_environments() {
  ensure_environment environment.yml build/env
  local kind
  for kind in openmpi mpich; do ensure_environment "core/batch/mpi/$kind.yml" "build/mpi/$kind"; done
}

# Builds what is stale, and prints nothing if nothing is. The lock lets several commands start at once.
# It builds the preset that `preset` names.
preset=release
build() { # TARGET...
  mkdir -p "$root/build"
  (
    ! command -v flock >/dev/null || flock 9
    ensure_build_environments
    cd "$root" || exit
    # Another environment's compilers and flags must not leak into this build.
    unset CC CXX CUDACXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS NVCC_PREPEND_FLAGS CONDA_PREFIX
    declare -x "PATH=$root/build/env/bin:$PATH"
    local folder=build/$preset
    if [ -f "$folder/build.ninja" ]; then
      ninja -C "$folder" build.ninja
    else
      cmake --preset "$preset" --fresh
    fi >build/configure.log 2>&1 || { cat build/configure.log >&2; die "configuring the build failed."; }
    # Under its own name, a dry run would always want to look for new source files again.
    echo "include build.ninja" >"$folder/dry.ninja"
    [[ $(ninja -C "$folder" -f dry.ninja -n "$@" 2>&1) == *"no work to do"* ]] && exit
    say "building what is stale; the first time takes some minutes"
    ninja -C "$folder" -j "$(nproc)" "$@" >&2 </dev/null || die "the build failed."
  ) 9>"$root/build/.lock"
}

# Many tests use several cores themselves, and all share one GPU.
workers() { echo $(($(nproc) < 8 ? $(nproc) : 8)); }

# Runs a GoogleTest program in parts, side by side.
run_in_shards() { # COMMAND...
  local shards
  shards=$(workers)
  seq 0 $((shards - 1)) | xargs -P "$shards" -I % \
    env GTEST_TOTAL_SHARDS="$shards" GTEST_SHARD_INDEX=% "$@" --gtest_brief=1
}
