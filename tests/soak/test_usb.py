"""USB under umockdev at full rate, and over a real kernel's stack in QEMU.

QEMU needs Debian's qemu-system-x86, busybox-static, cpio and kmod, and downloads a kernel package.
"""

import re
import shutil
import subprocess
import sys
import time

from notesort.tools.children import served_mock
from support import ROOT, json_lines, tool
from support.links import USB_URL, behind_usb
from support.native import run

MODULES = ["virtio_pci", "9pnet_virtio", "9p", "dummy_hcd", "usb_f_fs", "usb_f_acm", "cdc-acm"]


def test_umockdev_at_a_thousand_a_minute():
    with served_mock("--notes", "500", "--rate", "1000") as url:
        started = time.perf_counter()
        *items, last = json_lines(
            run(*behind_usb(url, "-m", "notesort.tools", "sort", "--json", "--device", USB_URL))
        )
    print(f"\n{500 * 60 / (time.perf_counter() - started):,.0f} notes a minute: {last}")
    assert len(items) == 500 and not any("lost-rows" in item["reasons"] for item in items)


def test_bulk_and_cdc_acm_on_a_real_kernel(tmp_path):
    package = re.search(r"Depends: (\S+)", run("apt-cache", "depends", "linux-image-amd64"))[1]
    run("apt-get", "download", package, cwd=tmp_path)
    run("dpkg-deb", "-x", *tmp_path.glob("*.deb"), tmp_path / "kernel")
    version, initrd = package.removeprefix("linux-image-"), tmp_path / "initrd"
    run(tool("depmod"), "-b", tmp_path / "kernel", version)
    wanted = run(
        "modprobe", "-d", tmp_path / "kernel", "-S", version, "--show-depends", "-a", *MODULES
    )
    modules = list(dict.fromkeys(re.findall(r"insmod (\S+)", wanted)))
    (initrd / "host").mkdir(parents=True)
    for file in (tool("busybox"), *modules):
        shutil.copy(file, initrd)
    steps = [
        *(f"insmod /{module.rpartition('/')[2]}" for module in modules),
        "mount -t 9p -o trans=virtio,ro,cache=loose,msize=524288 host /host",
        *(
            f"mount -t {kind} none /host/{place}"
            for kind, place in (
                ("proc", "proc"),
                ("sysfs", "sys"),
                ("devtmpfs", "dev"),
                ("tmpfs", "tmp"),
                ("configfs", "sys/kernel/config"),
            )
        ),
        "ip link set lo up",
        f"env PATH=/usr/bin:/bin HOME=/tmp PYTHONPATH={ROOT}/tests OPENBLAS_NUM_THREADS=1 "
        f"/busybox chroot /host {sys.executable} {ROOT}/tests/soak/usb_guest.py "
        "2>&1 | /busybox cat",
        "poweroff -f",
    ]
    (initrd / "init").write_text(
        "#!/busybox sh\n" + "".join(f"/busybox {step}\n" for step in steps)
    )
    (initrd / "init").chmod(0o755)
    subprocess.run(
        f"find . | {tool('cpio')} --quiet -o -H newc > ../initrd.cpio",
        shell=True,
        cwd=initrd,
        check=True,
    )
    machine = "-accel tcg -cpu max -smp 2 -m 1500 -nic none -nographic -no-reboot"
    share = "-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"
    kernel = "-kernel", f"kernel/boot/vmlinuz-{version}", "-initrd", "initrd.cpio"
    qemu = tool("qemu-system-x86_64"), *machine.split(), *share, *kernel
    options = {"cwd": tmp_path, "stdin": subprocess.DEVNULL, "timeout": 900}
    console = run(*qemu, "-append", "console=ttyS0 quiet panic=-1", **options)
    print(console[-4000:])
    assert console.count("SORTED") == 2 and console.count("Trying again") >= 2
