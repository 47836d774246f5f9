# PATH without the stand-ins for shells.
rest=$PATH: plain_path=
while [ -n "$rest" ]; do
  [ "${rest%%:*}" = "$kit/shells" ] || plain_path=$plain_path:${rest%%:*}
  rest=${rest#*:}
done
plain_path=${plain_path#:}
