# shellcheck shell=dash
# Runs as root in a guest of `scripts/guest/run`, with the firn binary as $1. It lays control groups
# out as systemd does for a user, and prints what firn makes of them.
set -u
firn=$1 groups=/sys/fs/cgroup
[ -e /etc/command ] && [ ! -e $groups/cgroup.procs ] || exit 2

become_user() { exec setpriv --reuid=1000 --regid=1000 --clear-groups "$@"; }
made() { find $groups -name 'firn-*' -prune | wc -l; }
holder() { as "$firn" doctor --json | sed -n 's/.*"limits_held_by": "\(.*\)".*/\1/p'; }
# Prints a command's output, the limit that firn named, and the status.
try() {
  as "$firn" "$@" 2>/tmp/said
  echo "status $?$(sed -n 's/.*stopped at\([^,]*\).*/ at\1/p' /tmp/said)"
}
# The settings of the groups around a command, from the inside out.
# shellcheck disable=SC2016
settings='g=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)
  while g=${g%/*}; [ "${g#*firn-}" != "$g" ]; do
    read -r memory <$g/memory.max; read -r pids <$g/pids.max; cpu=unset
    [ ! -e $g/cpu.max ] || read -r cpu <$g/cpu.max
    echo "memory $memory, processes $pids, cpu $cpu"
  done'
hog='dd if=/dev/zero of=/dev/null bs=200M count=1'

mount -t cgroup2 none $groups
echo 'me:x:1000:1000::/home/me:/bin/sh' >>/etc/passwd
mkdir -p /home/me/project && chown -R 1000 /home/me && cd /home/me/project || exit 2
as() { "$@"; }
echo "without controllers: $(holder)"
echo '+cpu +memory +pids' >$groups/cgroup.subtree_control
echo "root at the top: $(holder)"

mkdir -p $groups/user/app/shell
for group in user user/app; do echo '+cpu +memory +pids' >$groups/$group/cgroup.subtree_control; done
echo $$ >$groups/user/app/shell/cgroup.procs
echo 500 >$groups/user/app/shell/pids.max
echo '900000 100000' >$groups/user/app/shell/cpu.max
echo "root in a service: $(holder)"
export HOME=/home/me
as() { (become_user "$@"); }
echo "a user without a delegation: $(holder)"
chown -R 1000 $groups/user
echo "a user with one: $(holder)"

for tier in envelope supervised; do
  echo "== $tier"
  flags="--enforcer=$tier --read=/sys"
  # shellcheck disable=SC2086
  {
    try run $flags --memory=64M --processes=9 sh -c "$settings"
    try run $flags --memory=400M sh -c "$hog 2>/dev/null && echo fits"
    try run $flags --memory=64M sh -c "echo started; $hog; echo survived"
    try run $flags --processes=3 sh -c 'sleep 1 & sleep 1 & wait; echo fits'
    try run $flags --processes=3 sh -c 'sleep 9 & sleep 9 & sleep 9 & wait; echo survived'
    try --base=reasonable $flags --memory=400M -c "
      grant [limits: [processes: 9]] { sh -c '$settings' }
      try { grant [limits: [memory: '64M']] { $hog } } { |e| echo \$e[status] }
      echo 'went on'"
  }
  echo "groups left: $(made)"
done

echo '== a firn that is killed'
become_user "$firn" run --memory=64M sh -c 'touch up; sleep 600' &
while [ ! -e up ] && kill -0 $!; do sleep 0.1; done
kill -KILL $!
wait $! 2>/dev/null
while grep -qs 'populated 1' $groups/user/app/firn-*/cgroup.events; do sleep 0.1; done
echo "groups left: $(made)"
try run --memory=64M true
echo "groups left: $(made)"
