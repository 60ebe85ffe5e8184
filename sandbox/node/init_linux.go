package node

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	inheritedDescriptor = 3
	// A daemon that exits this often, each time within shortLife, takes the node down.
	maxEarlyExits = 3
	shortLife     = 30 * time.Second
)

// Init is the node's first process. It returns only with an error.
func Init() error {
	if os.Getpid() != 1 {
		return errors.New("this command is only for `nestling sandbox up` to run")
	}
	var plan Plan
	if err := json.NewDecoder(os.Stdin).Decode(&plan); err != nil {
		return fmt.Errorf("read the plan: %w", err)
	}
	// The cgroup namespace belongs to one thread, so that thread must start every daemon.
	runtime.LockOSThread()
	syscall.Umask(0o022)
	if err := isolate(plan); err != nil {
		return err
	}
	if err := connect(plan); err != nil {
		return err
	}
	daemons := supervisor{}
	err := daemons.startAll(plan.Daemons, false)
	if err == nil && !plan.Node.IsMachine() {
		err = daemons.joinHost(plan)
	}
	for err == nil {
		err = daemons.reap(0)
	}
	return err
}

// joinHost starts what needs the host's API server, once that is ready.
func (s supervisor) joinHost(plan Plan) error {
	config, err := clientcmd.BuildConfigFromFlags("", plan.Kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	api, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	// A kubelet exits at once without its runtime.
	isReady := func() bool {
		_, err := os.Stat(RuntimeSocket)
		probe := api.RESTClient().Get().AbsPath("/readyz").Timeout(time.Second).MaxRetries(0)
		return err == nil && probe.Do(context.Background()).Error() == nil
	}
	for !isReady() {
		if err := s.reap(syscall.WNOHANG); err != nil {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
	go func() { log.Print(runControllers(config, plan.Node)) }()
	return s.startAll(plan.Daemons, true)
}

func connect(plan Plan) error {
	inherited := os.NewFile(inheritedDescriptor, "inherited")
	defer inherited.Close()
	if err := startNetwork(plan.Node, inherited); err != nil || plan.Node != First {
		return err
	}
	// The socket was opened outside, so it listens on the machine's loopback, while we dial inside.
	listener, err := net.FileListener(inherited)
	if err == nil {
		go func() { log.Print(serveProxy(listener, plan.Password)) }()
	}
	return err
}

// supervisor holds the running daemons by PID.
type supervisor map[int]running

type running struct {
	Daemon
	started    time.Time
	earlyExits int
}

func (d Daemon) name() string { return filepath.Base(d.Command[0]) }

func (d Daemon) logFile() string { return filepath.Join("/var/log", d.name()+".log") }

func (s supervisor) startAll(daemons []Daemon, needsAPI bool) error {
	for _, daemon := range daemons {
		if daemon.NeedsAPI == needsAPI {
			if err := s.start(running{Daemon: daemon}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s supervisor) start(daemon running) error {
	program, err := exec.LookPath(daemon.Command[0])
	if err != nil {
		return err
	}
	output, err := os.OpenFile(daemon.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()
	pid, err := syscall.ForkExec(program, daemon.Command, &syscall.ProcAttr{
		Dir: StatePath, Env: os.Environ(), Files: []uintptr{os.Stdin.Fd(), output.Fd(), output.Fd()},
	})
	if err != nil {
		return fmt.Errorf("start %s: %w", daemon.name(), err)
	}
	daemon.started = time.Now()
	s[pid] = daemon
	return nil
}

// reap collects one child, which may be any orphan of the node, and restarts it if it is a daemon.
func (s supervisor) reap(options int) error {
	pid, _ := syscall.Wait4(-1, nil, options, nil)
	daemon, ours := s[pid]
	if !ours {
		return nil
	}
	delete(s, pid)
	daemon.earlyExits++
	if time.Since(daemon.started) > shortLife {
		daemon.earlyExits = 0
	}
	if daemon.earlyExits == maxEarlyExits {
		said, _ := os.ReadFile(daemon.logFile())
		said = bytes.TrimSpace(said)
		return fmt.Errorf("%s keeps exiting, and %[1]s.log ends with: %s", daemon.name(), said[bytes.LastIndexByte(said, '\n')+1:])
	}
	log.Printf("%s exited; starting it again", daemon.name())
	return s.start(daemon)
}
