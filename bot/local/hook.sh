#!/bin/sh
# Written by `headbound start`, for one worktree. Runs your own hook of this name, and gives each commit
# its trailers. It needs only git and POSIX tools, so it outlives the Python environment that wrote it.
name=${0##*/}
hooks=${0%/*}

theirs=$(git config --type=path --get-all core.hooksPath | grep -v '/headbound/hooks$' | tail -n 1)
theirs=${theirs:-$(git rev-parse --git-common-dir)/hooks}/$name

ours='^(Change|Step|Workspace|Run|Role): [^ ]+$'

# Those of this workspace's newest commit, so that a pin made by hand carries on, or else the saved ones.
current_trailers() {
	newest=$(git log -1 --first-parent --no-show-signature --format=%B --basic-regexp \
		--grep="^$(printf %s "$workspace" | sed 's/[.]/[.]/g')\$" \
		HEAD --not "$(git config headbound.start)" -- 2>/dev/null |
		awk -v ours="$ours" '/^Change: [^ ]+@/ { kept = ""; on = 1 } on && $0 ~ ours { kept = kept $0 "\n" } END { printf "%s", kept }')
	case $newest in
	*"$workspace"*) printf '%s\n' "$newest" ;;
	*) cat "$hooks/../trailers" ;;
	esac
}

# True for a message with nothing in it but comments and our trailers.
is_blank() {
	! sed '/^. -\{8,\} >8 -\{8,\}$/,$d' "$1" | git stripspace --strip-comments | grep -aEv "$ours" | grep -aq .
}

stamp() {
	message=$1
	workspace=$(grep '^Workspace: ' "$hooks/../trailers") || return
	if grep -aqxF "$workspace" "$message" && grep -aq '^Change: [^ ]*@' "$message"; then
		return 0
	fi
	if is_blank "$message"; then # the editor is yet to open, so leave room for the subject
		{ printf '\n\n%s\n' "$(current_trailers)" && grep -aEv "$ours" "$message"; } >"$message.headbound"
		mv -f "$message.headbound" "$message"
		return
	fi
	if grep -aqE '^Change: ([^ ]+@[0-9a-f]+|none)$' "$message"; then
		grep -aEv "$ours" "$message" # another workspace's, as in a cherry-pick
	else
		grep -a '' "$message" # ends the last line, which `git merge` does not
	fi >"$message.headbound"
	set --
	while IFS= read -r trailer; do
		set -- "$@" --trailer "$trailer"
	done <<-END
		$(current_trailers)
	END
	git interpret-trailers --in-place --no-divider --where end --if-exists add --if-missing add "$@" \
		"$message.headbound" && mv -f "$message.headbound" "$message"
}

case $name in
prepare-commit-msg) # unlike commit-msg, this runs under --no-verify too
	if [ -x "$theirs" ]; then "$theirs" "$@" || exit; fi
	stamp "$1"
	exit
	;;
commit-msg | applypatch-msg) # the editor may have replaced the whole message
	if is_blank "$1"; then : >"$1"; else stamp "$1" || exit; fi # an empty message still aborts the commit
	;;
esac
if [ -x "$theirs" ]; then exec "$theirs" "$@"; fi
