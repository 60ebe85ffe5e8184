package programs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

// The wrapper lets an unpacked program find its libraries and extensions, wherever the folder is mounted.
const wrapper = `#!/bin/sh
root=${0%%/bin/*}
for lib in "$root"/usr/lib/*-linux-gnu; do export LD_LIBRARY_PATH="$lib" XTABLES_LIBDIR="$lib/xtables"; done
exec "$root"/%s "$@"
`

// IPTables returns a folder with iptables, which kube-proxy needs.
func (s Store) IPTables(ctx context.Context) (string, error) {
	commands := map[string]string{}
	for _, name := range []string{"iptables", "iptables-save", "iptables-restore", "ip6tables", "ip6tables-save", "ip6tables-restore"} {
		commands[name] = "usr/sbin/xtables-nft-multi " + name
	}
	return s.wrapped(ctx, "iptables", commands, "libxtables12", "libmnl0", "libnftnl11", "libnetfilter-conntrack3", "libnfnetlink0")
}

// IPSet returns a folder with ipset, which kube-router needs.
func (s Store) IPSet(ctx context.Context) (string, error) {
	return s.wrapped(ctx, "ipset", map[string]string{"ipset": "usr/sbin/ipset"}, "libipset13*", "libmnl0")
}

// wrapped returns a folder with a package's commands, as scripts that find its libraries.
func (s Store) wrapped(ctx context.Context, name string, commands map[string]string, libraries ...string) (string, error) {
	return s.once(ctx, name, "Getting "+name, func(dir string) error {
		if !onPath("apt-get") {
			return linkFromPath(dir, name, commands)
		}
		if err := s.unpackDebian(ctx, dir, append(libraries, name)...); err != nil {
			return err
		}
		return wrap(dir, commands)
	})
}

// Packaged returns a folder with a program in bin, from the given Debian packages or else from PATH. Any
// libraries that came with it are under usr/lib.
func (s Store) Packaged(ctx context.Context, program string, packages ...string) (string, error) {
	return s.once(ctx, program, "Getting "+program, func(dir string) error {
		if !onPath("apt-get") {
			return linkFromPath(dir, program, map[string]string{program: ""})
		}
		if err := s.unpackDebian(ctx, dir, packages...); err != nil {
			return err
		}
		found, err := fs.Glob(os.DirFS(dir), "usr/*bin/"+program)
		if err != nil || len(found) == 0 {
			return err
		}
		return errors.Join(os.MkdirAll(filepath.Join(dir, "bin"), 0o755), os.Symlink("../"+found[0], filepath.Join(dir, "bin", program)))
	})
}

func wrap(dir string, commands map[string]string) error {
	for name, command := range commands {
		if err := writeProgram(filepath.Join(dir, "bin", name), fmt.Appendf(nil, wrapper, command)); err != nil {
			return err
		}
	}
	return nil
}

func linkFromPath(dir, packageName string, commands map[string]string) error {
	if err := os.MkdirAll(filepath.Join(dir, "bin"), 0o755); err != nil {
		return err
	}
	for name := range commands {
		program, err := exec.LookPath(name)
		if err != nil {
			return fmt.Errorf("%s is not on PATH; install the package %s", name, packageName)
		}
		if err := os.Symlink(program, filepath.Join(dir, "bin", name)); err != nil {
			return err
		}
	}
	return nil
}

// unpackDebian unpacks packages of the machine's own release, without installing them or changing apt's state.
func (s Store) unpackDebian(ctx context.Context, dir string, packages ...string) error {
	state, archives := filepath.Join(s.Dir, "apt"), filepath.Join(dir, "archives")
	settings := filepath.Join(state, "apt.conf")
	if err := os.MkdirAll(archives, 0o755); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(state, "lists", "partial"), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(settings, []byte("#clear APT::Update;\nAPT::Sandbox::User root;\n"), 0o644); err != nil {
		return err
	}
	apt := func(args ...string) error {
		own := []string{"-qq", "-c", settings, "-o", "Dir::State::Lists=" + filepath.Join(state, "lists"), "-o", "Dir::Cache=" + state}
		_, err := run(ctx, archives, nil, "apt-get", append(own, args...)...)
		return err
	}
	download := append([]string{"download"}, packages...)
	if apt(download...) != nil {
		_ = apt("update") // One broken source fails the update, and the packages may be there all the same.
		if err := apt(download...); err != nil {
			return err
		}
	}
	files, err := os.ReadDir(archives)
	for _, file := range files {
		if _, err := run(ctx, archives, nil, "dpkg-deb", "--extract", file.Name(), dir); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(archives)
}
