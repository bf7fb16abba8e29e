package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
)

// container is one run of a container. Only its log and its exit change.
type container struct {
	id          string
	image       string
	root        string
	environment []string
	started     time.Time
	restarts    int32
	previous    *container
	log         *containerLog
	exit        atomic.Pointer[exit]
	kill        context.CancelFunc
}

type exit struct {
	code int32
	at   time.Time
}

func (n *node) startContainer(pod *corev1.Pod, s *sandbox, spec *corev1.Container, environment []string) *container {
	ctx, kill := context.WithCancel(context.Background())
	c := &container{
		image:       spec.Image,
		root:        s.root(spec.Name),
		environment: environment,
		started:     time.Now(),
		previous:    s.containers[spec.Name],
		log:         newContainerLog(),
		kill:        kill,
	}
	if c.previous != nil {
		c.restarts = c.previous.restarts + 1
	}
	c.id = fmt.Sprintf("stand-in://%s-%s-%d", pod.UID, spec.Name, c.restarts)
	fmt.Fprintf(c.log, "started %s of %s from %s\n", spec.Name, pod.Name, spec.Image)
	if spec.Image == operatorImage && n.files {
		go func() {
			c.stop(c.runProcess(ctx))
			n.queue.Add(cache.MetaObjectToName(pod))
		}()
	}
	s.containers[spec.Name] = c
	return c
}

// stop ends the run, unless it has ended.
func (c *container) stop(exitCode int32) {
	if c.exit.CompareAndSwap(nil, &exit{exitCode, time.Now()}) {
		c.kill()
		c.log.close()
	}
}

// runProcess runs the operator, and returns its exit code.
//
// The child changes its root directory itself, once it is loaded, so the root needs neither this program nor its
// shared libraries. Root has the right to, also in a container that forbids user namespaces. Any other user gets
// the right from a user namespace.
func (c *container) runProcess(ctx context.Context) int32 {
	command := exec.CommandContext(ctx, "/proc/self/exe", operatorCommand, c.root)
	command.Env = c.environment
	command.Stdout, command.Stderr = c.log, c.log
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if os.Getuid() != 0 {
		command.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		command.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		command.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	if err := command.Run(); command.ProcessState == nil {
		fmt.Fprintf(c.log, "cannot start the process: %v\n", err)
		return 128
	}
	if !command.ProcessState.Exited() {
		return exitKilled
	}
	return int32(command.ProcessState.ExitCode())
}
