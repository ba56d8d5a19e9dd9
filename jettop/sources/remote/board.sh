# shellcheck shell=sh
# The board's end of the link. jettop sends this to the standard input of `sh`, and then one call a line.
# The shell itself never opens a file of the board: each call runs in the background, so none can stall it.
# Paths are relative to the board's root.

export LC_ALL=C PATH="$PATH:/usr/sbin:/sbin"
unset GREP_OPTIONS
exec 2>/dev/null
newline='
'
command -v timeout >/dev/null || timeout() { shift && "$@"; }
# GNU's would leave our process group, and so outlive the link.
within='timeout --foreground'
$within 1 true || within=timeout

# begin MARK: no file can imitate a message, since none holds the mark.
begin() {
    mark=$1
    cd "${JETTOP_REMOTE_ROOT:-/}" || exit
    trap finish EXIT HUP PIPE TERM
    trap '' USR1
    watch_the_link &
    watchdog=$!
}

# Everything that was started here is in the process group that this shell leads.
finish() {
    kill -KILL -$$ || kill -KILL "$watchdog" $$
}

# A link that is cut in silence never closes our input, so 6 to 8 s without a call ends the session.
watch_the_link() {
    trap 'silences=0' USR1
    silences=0
    while [ $((silences += 1)) -le 3 ]; do
        sleep 2
    done
    finish
}

# say ID TEXT: in one write, which makes one packet.
say() {
    printf %s "<$mark $1 $2 $1 $mark>"
}

# ask ID COMMAND: answers with the command's output. To say more, the command has the link as descriptor 4.
ask() {
    kill -USR1 "$watchdog"
    jobs >/dev/null # forgets those that have ended
    { say "$1" "$(eval "$2")"; } 4>&1 &
}

# start_worker DESCRIPTOR WORKER ID COMMAND: starts a process that stays, and asks it a first question.
# Its questions come through the pipe of a here-document. Where that cannot be had, it never answers.
start_worker() {
    [ -z "$BASH_VERSION" ] || return # which may write a file in place of the pipe
    exec 5<<END
END
    [ -p /proc/self/fd/5 ] && eval "command exec $1>/proc/self/fd/5" || return
    "$2" <&5 6>&- 7>&- 8>&- &
    ask_worker "$1" "$3" "$4"
}

# ask_worker DESCRIPTOR ID COMMAND: like `ask`. An empty command stands for the one before.
# A worker that falls behind is not asked again, so the pipe never fills.
ask_worker() {
    kill -USR1 "$watchdog"
    printf '%s\n' "$mark $2 $3" >&"$1"
}

# A worker that spares each command one process.
any_command() {
    while read -r _ id new; do
        command=${new:-$command}
        say "$id" "$(eval "$command")"
    done
}

# A worker for `readings`. bash can wait without `sleep`, whose processes would cost as much as all else.
# It writes each line apart, so its answers hold no newline.
only_readings() {
    # shellcheck disable=SC2016
    TMOUT='' exec bash --norc -pc '
        readings() {
            for seconds in "${@:2}"; do
                read -rt "$seconds" -u 6
                word=
                read -r word _ <"$1"
                words+="$word "
            done
        }
        exec 6<> <(:) && while read -r mark id new; do
            command=${new:-$command} words=
            eval "$command"
            printf %s "<$mark $id $words $id $mark>"
        done'
}

# follow ID PROGRAM [ARGUMENT...]: says its process id, then each line that it prints, then nothing.
# tegrastats runs through a descriptor, and so without its name, which `tegrastats --start` and `--stop` look for.
follow() {
    id=$1 program=$2 image=/dev/null
    shift 2
    case $program in *tegrastats) image=$(command -v "$program") program=/proc/self/fd/3 ;; esac
    set -- "$program" "$@"
    command -v stdbuf >/dev/null && set -- stdbuf -oL "$@"
    sh -c 'echo $$; exec "$@"' jettop "$@" </dev/null 3<"$image" | {
        while IFS= read -r line; do
            [ -z "$line" ] || say "$id" "$line"
        done
        say "$id" ""
    } &
}

installed() {
    for program; do
        command -v "$program" >/dev/null && echo "$program"
    done
}

existing() {
    for path; do
        case $path in *"$newline"*) continue ;; esac
        [ -e "$path" ] && printf '%s\n' "$path"
    done
}

# Each line as PATH:TEXT. Unlike `read`, grep takes a driver's answer whole, and says why it failed.
# The interrupt counters in /proc/stat are of no use to us, and would be much of the traffic.
# Nor are those in /proc/vmstat, but for oom_kill.
contents() {
    exec grep -aHv -e '^intr ' -e '^softirq ' -e '^[a-np-z][a-z0-9_]* [0-9][0-9]*$' "$@" 2>&1
}

# largest COUNT: like `contents`, the name and size of the processes with the most RAM.
largest() {
    # shellcheck disable=SC2046
    grep -asH -e '^Name:' -e '^Pid:' -e '^VmRSS:' -e '^RssAnon:' /dev/null \
        $(grep -sH '' ./proc/[0-9]*/statm | sort -rn -k2 | sed "s/statm:.*/status/;$1q")
}

# A variable cannot hold the NULs of the device tree.
contents_with_nuls() {
    contents "$@" | tr '\000' '\001'
}

# package PATH NAME: like `contents`, but just one entry of a database of several megabytes.
package() {
    sed -n "/^Package: $2\$/,/^\$/s|^|$1:|p" "$1"
}

# readings PATH SECONDS...: the file's first word after each wait, and a space.
readings() {
    path=$1
    shift
    for seconds; do
        sleep "$seconds"
        word=
        read -r word _ <"$path"
        printf '%s ' "$word"
    done
}

# watch_reports FOLDER: holds a shared lock on it, so that a workload that ends leaves its last report for us.
watch_reports() {
    command exec 9<"${JETTOP_RUN_DIR:-$1}/." && flock -sn 9
}

# reports FOLDER PATTERN BYTES SECONDS: a line AGE:UID:USER:PATH for each, an empty line, and their contents.
# Anyone can put anything in this folder, and can swap it for something else between two looks.
reports() {
    folder=${JETTOP_RUN_DIR:-$1} pattern=$2 most_bytes=$3 oldest=$4
    cd "$folder" || return
    # shellcheck disable=SC2086
    set -- $pattern
    [ -e "$1" ] || [ $# -gt 1 ] || return
    # shellcheck disable=SC3045
    ulimit -v 262144
    listing=$(find . -maxdepth 1 -name "$pattern" ! -name "*[:$newline]*" -type f \
        -size "-$((most_bytes + 1))c" -mmin -1 -exec stat -c '%Y %u:%U:%n' {} +)
    [ -n "$listing" ] || return
    now=$(date +%s) IFS=$newline
    set -f --
    for entry in $listing; do
        age=$((now - ${entry%% *}))
        [ "${age#-}" -le "$oldest" ] || continue
        printf '%s\n' "$age:${entry#* }"
        set -- "$@" "${entry##*:}"
        [ $# -lt 256 ] || break
    done
    [ $# -gt 0 ] || return
    texts=$(timeout 1 grep -aH -m "$most_bytes" '' "$@")
    [ ${#texts} -gt 2000000 ] || printf '\n%s' "$texts"
}

# named PATTERN: a line /proc/PID/comm:NAME for each process whose name starts so.
named() {
    exec grep -aHE "^($1)" /proc/[0-9]*/comm
}

# command_lines PID: how many lines its command has, or why that cannot be read.
command_lines() {
    exec grep -ac '' "/proc/$1/cmdline" 2>&1
}

# transfer ID BYTES COMMAND...: says the start of its output, and prints its complaints and its status.
# Each piece is short enough for a pipe to keep it whole, so that it never mixes with a frame.
transfer() {
    id=$1 most_bytes=$2
    shift 2
    {
        for piece in $({ "$@"; echo "exit $?" >&2; } | head -c "$most_bytes" | base64 -w 4000); do
            say "$id" "$piece" >&4
        done
    } 2>&1 | grep -aE -m 32 '^([< ] HTTP/|\* .*fail|Connecting to |ERROR: |[a-z]+: |exit )'
}

# tail_of PATH BYTE SECONDS: only of a regular file, since to open a device may start it.
tail_of() {
    if [ -f "$1" ]; then
        $within "$3" tail -c "+$2" -- "$1"
    else
        ls -dL -- "$1" >/dev/null && false # for its complaint
    fi
}

# entries FOLDER: each name and its target, if it is a link, with a NUL after both.
entries() {
    ls -- "$1/" >/dev/null || return
    for path in "$1"/* "$1"/.[!.]* "$1"/..?*; do
        [ -L "$path" ] || [ -e "$path" ] || continue
        printf '%s\0' "${path##*/}"
        [ ! -L "$path" ] || readlink -nv -- "$path" || [ ! -L "$path" ] || return
        printf '\0'
    done
}

# process_usage [PID...]: the uptime, the page size, and PID (NAME) USER_TICKS SYSTEM_TICKS START PAGES
# for each of those processes, or of all.
process_usage() {
    stats=''
    for pid; do stats="$stats /proc/$pid/stat"; done
    grep -h -m 1 -e '^[0-9.]* [0-9.]*$' -e '^KernelPageSize' /proc/uptime /proc/self/smaps
    # shellcheck disable=SC2086
    $within 2 grep -ash '' ${stats:-/proc/[0-9]*/stat} |
        sed -nE 's/\)( [^ )]+){11}( [0-9]+ [0-9]+)( [^ )]+){6}( [0-9]+) [0-9]+( [0-9]+) [^)]*$/)\2\4\5/p'
}

# described LENGTH PID...: the owner of each, and then its command line. All may have ended but this shell.
described() {
    length=$1 folders=/proc/$$ commands=''
    shift
    for pid; do
        folders="$folders /proc/$pid" commands="$commands /proc/$pid/cmdline"
    done
    # shellcheck disable=SC2086
    stat -c '%n %U' $folders
    # shellcheck disable=SC2086
    $within 2 grep -asH -m 64 '' $commands | tr '\000' ' ' | cut -c "1-$((length + 24))"
}

# Only devices are named, since a network's file system can hang. Snap packages are always full.
disk_usage() {
    # shellcheck disable=SC2046
    $within 2 df -Pk / $(sed -n '/ squashfs /d; s|^\(/dev/[^ ]*\) .*|\1|p' /proc/mounts)
}

# wget starts in half the time of curl. Nothing stops BusyBox's wget from following a redirect.
http_client() {
    if ! base64 -w 4 </dev/null; then
        echo no base64
    elif wget --no-config --no-hsts --version | grep -q '^GNU Wget 1\.'; then
        echo wget
    elif command -v curl >/dev/null; then
        echo curl
    elif command -v wget >/dev/null; then
        echo other
    fi
}

# by_curl URL SECONDS BODY, and by_wget: with no settings, proxy, redirect, password or file of their own.
by_curl() {
    curl -q -sSv --globoff --noproxy '*' --proto =http,https --max-time "$2" \
        ${3:+--header 'Content-Type: application/json' --data-raw "$3"} --url "$1"
}

by_wget() {
    $within "$2" wget --no-config --no-proxy --max-redirect=0 -e netrc=off --no-hsts --tries=1 \
        --server-response --progress=dot:giga -o /dev/stderr -O - \
        ${3:+--header 'Content-Type: application/json' --post-data "$3"} -- "$1"
}
