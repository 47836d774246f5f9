# A script may be what starts the agent itself, as a version manager's is.
case ${1--} in
-* | /c) exec "$kit/narrow" "${0##*/}" "$@" ;;
*) exec "$(PATH=$plain_path command -v "${0##*/}")" "$@" ;;
esac
