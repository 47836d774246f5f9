case :$plain_path: in
*":$kit/bin:"*) PATH=$plain_path ;;
*) PATH=$kit/bin:$plain_path ;;
esac
exec "$kit/bin/firn" "$kit/narrow.ral" "$@"
