package node

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// The kubelet writes these machine-wide settings unless it finds them set. It is shown files that say so.
var kubeletSysctls = map[string]string{
	"vm/overcommit_memory": "1", "vm/panic_on_oom": "0", "kernel/panic": "10", "kernel/panic_on_oops": "1",
	"kernel/keys/root_maxkeys": "1000000", "kernel/keys/root_maxbytes": "25000000",
}

// isolate arranges the new namespaces so that nothing the node does shows outside its state folder.
func isolate(plan Plan) error {
	// Private first: a mount that is shared with the machine would pass ours on.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make mounts private: %w", err)
	}
	if err := mountFolders(plan); err != nil {
		return err
	}
	if plan.Node.IsMachine() {
		if err := makeEtcWritable(); err != nil {
			return err
		}
	}
	for _, step := range []func() error{shadowFiles, mountOwnCgroups, sealRoot} {
		if err := step(); err != nil {
			return err
		}
	}
	return unix.Sethostname([]byte(plan.Node.Name))
}

func mountFolders(plan Plan) error {
	// The folders may lie under a path that is about to be covered.
	state, err := os.Open(plan.StateDir)
	if err != nil {
		return err
	}
	defer state.Close()
	programs, err := os.Open(plan.ProgramsDir)
	if err != nil {
		return err
	}
	defer programs.Close()
	opened := func(dir *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", dir.Fd()) }
	// After a failure, the next mount would make its folder on the machine itself.
	for _, m := range []struct {
		source, target, filesystem string
		flags                      uintptr
		options                    string
	}{
		{"proc", "/proc", "proc", 0, ""},
		{"tmpfs", "/run", "tmpfs", 0, "mode=755"},
		{opened(state), StatePath, "", unix.MS_BIND, ""},
		{opened(programs), ProgramsPath, "", unix.MS_BIND, ""},
		{StatePath + "/lib", "/var/lib", "", unix.MS_BIND, ""},
		{StatePath + "/log", "/var/log", "", unix.MS_BIND, ""},
		{"tmpfs", "/tmp", "tmpfs", 0, ""},
		// Some programs look for their libraries where they were installed, which may just have been covered.
		{opened(programs), plan.ProgramsDir, "", unix.MS_BIND, ""},
	} {
		if err := mount(m.source, m.target, m.filesystem, m.flags, m.options); err != nil {
			return err
		}
	}
	return nil
}

// makeEtcWritable lets kubeadm write there. The changes stay in memory.
func makeEtcWritable() error {
	const changes, work = "/run/nestling/etc", "/run/nestling/etc-work"
	return errors.Join(os.Mkdir(changes, 0o755), os.Mkdir(work, 0o755),
		mount("overlay", "/etc", "overlay", 0, "lowerdir=/etc,upperdir="+changes+",workdir="+work))
}

func shadowFiles() error {
	// With no resolver to wait for, pulling an image that was never loaded fails at once.
	files := map[string]string{"/etc/resolv.conf": "nameserver 127.0.0.1"}
	for name, value := range kubeletSysctls {
		files["/proc/sys/"+name] = value
	}
	for target, content := range files {
		if _, err := os.Stat(target); err != nil {
			continue
		}
		source := filepath.Join("/run/nestling", filepath.Base(target))
		if err := os.WriteFile(source, []byte(content+"\n"), 0o644); err != nil {
			return err
		}
		if err := unix.Mount(source, target, "", unix.MS_BIND, ""); err != nil {
			return fmt.Errorf("cover %s: %w", target, err)
		}
	}
	return nil
}

// sealRoot makes the machine's root read-only for the node, and shares mounts within it as a kubelet needs.
func sealRoot() error {
	return errors.Join(
		mount("", "/", "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, ""),
		mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""),
	)
}

func mount(source, target, filesystem string, flags uintptr, options string) error {
	err := os.MkdirAll(target, 0o755)
	if err == nil {
		err = unix.Mount(source, target, filesystem, flags, options)
	}
	if err != nil {
		return fmt.Errorf("mount %s: %w", target, err)
	}
	return nil
}
