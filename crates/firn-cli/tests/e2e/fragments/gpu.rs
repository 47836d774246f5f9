//! `gpu` on a made-up machine, whose devices are other names for `/dev/urandom`.

use super::TIERS;
use crate::fixture::{Fixture, Run};
use crate::outcome::Outcome;

const DEVICES: &str = "nvidiactl nvidia0 nvidia5 nvidia-uvm nvidia-uvm-tools nvidia-modeset \
    nvidia-caps/nvidia-cap2 dri/renderD128 kfd dxg";

/// Replaces `/dev` and `/sys`, in a mount namespace, and runs its arguments there.
const MACHINE: &str = r#"set -e
mkdir -p ../dev && mount -t tmpfs dev ../dev && cd ../dev
mkdir dri nvidia-caps shm pts && mount --rbind /dev/pts pts && ln -s pts/ptmx ptmx
for name in null zero full random urandom tty; do touch $name; mount --bind /dev/$name $name; done
for name in $DEVICES sda; do touch $name; mount --bind /dev/urandom $name; done
mount --rbind . /dev

mount -t tmpfs sys /sys && cd /sys
card=devices/pci0000:00/0000:00:01.0
mkdir -p $card/drm/renderD128 devices/virtual/kfd/kfd/topology dev/char class/drm class/kfd \
    bus/pci/devices module/nvidia firmware
ln -s ../.. $card/drm/renderD128/device
ln -s ../../$card/drm/renderD128 dev/char/226:128
ln -s ../../$card/drm/renderD128 class/drm/renderD128
ln -s ../../../$card bus/pci/devices/0000:00:01.0
ln -s ../../devices/virtual/kfd/kfd class/kfd/kfd
for file in $card/vendor class/kfd/kfd/topology/generation_id module/nvidia/initstate firmware/table
do echo fact >$file; done

cd "$PROJECT" && exec "$@"
"#;

/// Prints each device that opens for writing and answers `RNDGETENTCNT`.
const USE_DEVICES: &str = r#"
import fcntl, os, sys
for name in sys.argv[1:]:
    try:
        fcntl.ioctl(os.open("/dev/" + name, os.O_RDWR), 0x80045200, bytes(4))
        print(name)
    except OSError:
        pass
"#;

/// What CUDA does as it starts, apart from opening devices. It gives up if any of this fails.
const START_LIKE_CUDA: &str = r#"
import os, socket, threading
for path in ["/proc/devices", "/proc/sys/vm/mmap_min_addr", "/proc/self/maps"]:
    assert open(path).read()
worker = threading.Thread(target=threading.Event().wait, daemon=True)
worker.start()
with open(f"/proc/self/task/{worker.native_id}/comm", "w") as name:
    name.write("worker")
with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server:
    server.bind("")
    server.listen()
os.memfd_create("pool")
print("ready")
"#;

struct Machine(Fixture);

impl Machine {
    /// `None` on a host where a user cannot have mounts of its own.
    fn new() -> Option<Self> {
        let fixture = Fixture::new();
        fixture.write("../machine", MACHINE);
        fixture.write("devices.py", USE_DEVICES);
        let has_mounts = fixture.sh("unshare -Urm true").status == Some(0);
        has_mounts.then_some(Self(fixture))
    }

    fn sh(&self, script: &str) -> Outcome {
        let mut unshare = self.0.command("unshare");
        unshare.args(["-Urm", "sh", "../machine", "sh", "-c", script]);
        unshare.env("FIRN", crate::fixture::FIRN);
        unshare.env("PROJECT", &self.0.project);
        unshare.env("DEVICES", DEVICES).outcome()
    }

    fn inside(&self, policy: &str, script: &str) -> Outcome {
        self.sh(&format!("$FIRN run {policy} -- sh -c '{script}'"))
    }
}

#[test]
fn the_devices_open_and_take_an_ioctl() {
    let Some(machine) = Machine::new() else {
        return;
    };
    let script = "python3 devices.py $DEVICES sda";
    let devices = format!("{}\n", DEVICES.replace(' ', "\n"));
    machine.sh(script).prints(&format!("{devices}sda\n"));
    for tier in TIERS {
        machine.inside(tier, script).succeeds().prints("");
        for base in ["reasonable", "confined"] {
            let policy = format!("{tier} --base {base} --extend gpu");
            machine.inside(&policy, script).prints(&devices).is_quiet();
        }
    }
}

#[test]
fn the_links_in_sys_lead_to_what_the_drivers_read() {
    let Some(machine) = Machine::new() else {
        return;
    };
    let script = "echo started; cat /sys/dev/char/226:128/device/vendor \
        /sys/class/drm/*/device/vendor /sys/bus/pci/devices/*/vendor \
        /sys/class/kfd/kfd/topology/generation_id /sys/module/nvidia/initstate; \
        cat /sys/firmware/table; echo 1 >/sys/module/nvidia/initstate && echo wrote";
    let facts = |count| format!("started\n{}", "fact\n".repeat(count));
    machine.sh(script).prints(&(facts(6) + "wrote\n"));
    for tier in TIERS {
        machine.inside(tier, script).prints(&facts(0));
        let policy = format!("{tier} --extend gpu");
        machine.inside(&policy, script).prints(&facts(5));
    }
}

/// NVIDIA's container runtime mounts these entries over `/proc`.
#[test]
fn the_drivers_entries_in_proc_can_be_read_in_a_container() {
    let Some(machine) = Machine::new() else {
        return;
    };
    let script = "mount -t tmpfs driver /proc/driver && mkdir /proc/driver/nvidia &&
        echo fact >/proc/driver/nvidia/params &&
        $FIRN run --extend gpu -- cat /proc/driver/nvidia/params";
    machine.sh(script).succeeds().prints("fact\n");
}

#[test]
fn a_program_can_start_as_cuda_does() {
    let fixture = Fixture::new();
    fixture.write("start.py", START_LIKE_CUDA);
    for tier in TIERS {
        let started = fixture.inside(&[tier, "--extend=gpu"], "python3 start.py");
        started.prints("ready\n").is_quiet();
    }
}

#[test]
fn toolkits_run_and_settings_are_read_but_caches_stay_closed() {
    let fixture = Fixture::new();
    fixture.program("../outside/cuda/bin/nvcc", "echo compiled");
    fixture.write("../home/.local/share/vulkan/icd.d/a.json", "driver\n");
    fixture.write("../home/.cache/mesa_shader_cache/index", "");
    let script = "echo started; ../outside/cuda/bin/nvcc; cat ~/.local/share/vulkan/icd.d/a.json; \
        echo >~/.cache/mesa_shader_cache/index && echo cached";
    let run = |launcher: &str| {
        let toolkit = fixture.outside.join("cuda");
        let toolkit = toolkit.display();
        fixture.sh(&format!("CUDA_HOME={toolkit} {launcher} sh -c '{script}'"))
    };
    run("").prints("started\ncompiled\ndriver\ncached\n");
    for tier in TIERS {
        run(&format!("$FIRN run {tier} --")).prints("started\n");
        run(&format!("$FIRN run {tier} --extend gpu --")).prints("started\ncompiled\ndriver\n");
    }
}

#[test]
fn it_needs_no_supervisor_with_devices_or_without() {
    let Some(machine) = Machine::new() else {
        return;
    };
    let base = machine.0.profile("base", "[fs: [write: [`cwd .]]]");
    let doctor = format!("$FIRN doctor --base {base} --extend gpu");
    for plan in [machine.sh(&doctor), machine.0.sh(&doctor)] {
        plan.says("The kernel makes every write by itself")
            .is_quiet();
    }
}
