# What check-builds and check-installs share.
# shellcheck shell=bash

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_mpi_yield_when_idle=1

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

debian_release() {
	sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

# expect VALUE TRACE REPORT QUERY
expect() {
	local got

	got=$("$2" sql "$3" "$4" --format csv | tail -n +2 | tr -d '\r')
	[[ $got == "$1" ]] || die "'$4' gives '$got', and not '$1'"
}

# read_in_every_way TRACE REPORT finds SQL that the SQLite in use does not understand.
read_in_every_way() {
	local type

	"$1" sql "$2" "SELECT 'SELECT * FROM [' || name || '] LIMIT 1;' AS ' ' FROM sqlite_master" \
		--format csv | tr -d '"' | "$1" sql "$2" - >/dev/null
	"$1" stats "$2" --report "$("$1" stats --help-reports | cut -d ' ' -f 1 | paste -s -d ,)" >/dev/null
	"$1" analyze "$2" >/dev/null
	"$1" diff "$2" "$2" >/dev/null
	for type in perfetto json csv html svg; do
		"$1" export "$2" --type $type -o - >/dev/null
	done
}

# run_checks ALL... -- [CHOSEN...] calls check_NAME for each, and stops at the first failure.
run_checks() {
	local all=() name

	while [[ $1 != -- ]]; do
		all+=("$1")
		shift
	done
	shift
	for name; do
		[[ " ${all[*]} " == *" $name "* ]] || die "'$name' is none of: ${all[*]}"
	done
	(($#)) || set -- "${all[@]}"
	for name; do
		echo "== $name"
		"check_$name"
		echo "== $name passed"
	done
}
