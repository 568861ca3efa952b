# shellcheck shell=bash
# Completion for bc635ctl and bc635d. It reads their --help, so it knows every command and flag that they do.

# Offers those of its arguments that continue the current word. compgen -W would expand them as code.
_bc635_offer() {
    local word
    for word; do
        if [[ $word == "$cur"* ]]; then
            COMPREPLY+=("$word")
        fi
    done
}

# _bc635_read_help COMMAND... adds the flags to those known, and replaces the subcommands and the argument.
_bc635_read_help() {
    local line section name names placeholder help
    local entry='^  ([^ ]+)( ([^ ]+))?( \.\.\.)?( REQUIRED)?( +(.*))?$'
    commands=()
    while IFS= read -r line; do
        if [[ $line == [A-Z]*: ]]; then
            section=$line
        elif [[ $line =~ $entry ]]; then
            names=${BASH_REMATCH[1]} placeholder=${BASH_REMATCH[3]} help=${BASH_REMATCH[7]}
            case $section in
            Positionals:) argument=("$names" "$help") ;;
            Options:)
                for name in ${names//,/ }; do
                    placeholders[$name]=$placeholder helps[$name]=$help
                done
                ;;
            *) commands+=("$names") ;;
            esac
        fi
    done < <("$@" --help 2>/dev/null)
}

_bc635_offer_saved_runs() {
    local name
    # A daemon that is frozen must not freeze the shell.
    while read -r name; do
        _bc635_offer "$name"
    done < <(timeout 2 "$program" "${folders[@]}" list --json 2>/dev/null | grep -oP '[ {]"name": ?"\K[\w.-]+(?=")')
}

# _bc635_offer_value PLACEHOLDER HELP
_bc635_offer_value() {
    local choices
    case $1 in
    FILE* | PATH) _filedir ;;
    DIR) _filedir -d ;;
    RESULT)
        _filedir
        _bc635_offer live
        _bc635_offer_saved_runs
        ;;
    IFACE)
        choices=(/sys/class/net/*/)
        choices=("${choices[@]%/}")
        _bc635_offer any "${choices[@]##*/}"
        ;;
    'NAME|N') ;;
    *'|'*)
        IFS='|' read -ra choices <<<"$1"
        _bc635_offer "${choices[@]}"
        ;;
    SOURCE | ALARM | LEVEL | EDGE)
        # Their help ends in a list, such as "debug, info (the default), warning or error".
        mapfile -t choices < <(sed -E 's/.*: //; s/(, |; | or )/\n/g' <<<"$2" | cut -d ' ' -f 1)
        _bc635_offer "${choices[@]}"
        ;;
    esac
}

_bc635() {
    # shellcheck disable=SC2034  # _init_completion sets them all.
    local cur prev words cword split
    _init_completion -s || return
    local program=${words[0]/#\~\//$HOME/} path=() commands=() argument=('' '') folders=() word i
    local -A placeholders=() helps=()

    _bc635_read_help "$program"
    for ((i = 1; i < cword; i++)); do
        word=${words[i]}
        if [[ $word == --run-dir=* ]]; then
            folders=("$word")
        elif [[ $word == -* && -n ${placeholders[$word]:-} ]]; then
            ((++i))
            [[ $word != --run-dir ]] || folders=("$word" "${words[i]}")
        elif [[ -n $word && " ${commands[*]} " == *" $word "* ]]; then
            path+=("$word")
            _bc635_read_help "$program" "${path[@]}"
        fi
    done

    if [[ $prev == -* && -n ${placeholders[$prev]:-} ]]; then
        _bc635_offer_value "${placeholders[$prev]}" "${helps[$prev]}"
    elif [[ $split == true ]]; then
        return
    elif [[ $cur == -* || ${#commands[@]}${argument[0]} == 0 ]]; then
        _bc635_offer "${!placeholders[@]}"
    elif ((${#commands[@]})); then
        _bc635_offer "${commands[@]}"
    else
        _bc635_offer_value "${argument[@]}"
    fi
} && complete -F _bc635 bc635ctl bc635d bc635-cyclictest
