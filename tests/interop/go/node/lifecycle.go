package main

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

const (
	// runTime is how long a Pod that ends by itself is seen to run.
	runTime      = 500 * time.Millisecond
	restartDelay = time.Second
	exitKilled   = 137
)

// sandbox is what the node has of one Pod.
type sandbox struct {
	uid       types.UID
	address   string
	directory string

	mutex sync.Mutex
	phase corev1.PodPhase
	// waiting says why the Pod is Pending.
	waiting corev1.ContainerStateWaiting
	// containers has the latest run of each, and is empty until all can start.
	containers map[string]*container
	started    time.Time
	mounted    map[mountPoint]fileSet
	tokens     map[string]token
}

func (s *sandbox) root(container string) string {
	return filepath.Join(s.directory, container)
}

func (s *sandbox) stop(exitCode int32) {
	for _, c := range s.containers {
		c.stop(exitCode)
	}
}

// advance takes a Pod one step through its life, and returns its status even with an error.
func (n *node) advance(ctx context.Context, pod *corev1.Pod, s *sandbox) (corev1.PodStatus, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var err error
	switch {
	case isTerminal(s.phase):
	case pod.DeletionTimestamp != nil:
		// A server shuts down cleanly, but a job that is cut short must not count as done.
		if s.phase == corev1.PodRunning && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
			s.finish(0)
		} else {
			s.finish(exitKilled)
		}
	case s.phase == corev1.PodRunning:
		n.finishIfDue(pod, s)
		if s.phase == corev1.PodRunning {
			err = errors.Join(n.mountVolumes(ctx, pod, s), n.restartContainers(pod, s))
		}
	default:
		err = n.startPod(ctx, pod, s)
	}
	return podStatus(pod, s), err
}

func (s *sandbox) finish(exitCode int32) {
	s.stop(exitCode)
	s.phase = corev1.PodSucceeded
	if exitCode != 0 {
		s.phase = corev1.PodFailed
	}
}

func (n *node) startPod(ctx context.Context, pod *corev1.Pod, s *sandbox) error {
	s.phase = corev1.PodPending
	if err := n.mountVolumes(ctx, pod, s); err != nil {
		s.waiting = corev1.ContainerStateWaiting{Reason: "ContainerCreating", Message: err.Error()}
		return err
	}
	environments := map[string][]string{}
	for _, spec := range allContainers(pod) {
		environment, err := n.environment(pod, s, &spec)
		if err != nil {
			s.waiting = corev1.ContainerStateWaiting{Reason: "CreateContainerConfigError", Message: err.Error()}
			return err
		}
		environments[spec.Name] = environment
	}
	for i, spec := range allContainers(pod) {
		c := n.startContainer(pod, s, &spec, environments[spec.Name])
		if i < len(pod.Spec.InitContainers) && !isSidecar(&spec) {
			c.stop(0)
		}
	}
	s.phase, s.started = corev1.PodRunning, time.Now()
	return nil
}

// restartContainers replaces those whose image has changed or whose process has exited.
func (n *node) restartContainers(pod *corev1.Pod, s *sandbox) error {
	for i, spec := range allContainers(pod) {
		if i < len(pod.Spec.InitContainers) && !isSidecar(&spec) {
			continue
		}
		old := s.containers[spec.Name]
		exit := old.exit.Load()
		if exit == nil && old.image == spec.Image {
			continue
		}
		if exit != nil && !n.isDue(pod, exit.at.Add(restartDelay)) {
			continue
		}
		environment, err := n.environment(pod, s, &spec)
		if err != nil {
			return fmt.Errorf("restarting %s: %w", spec.Name, err)
		}
		old.stop(0)
		n.startContainer(pod, s, &spec, environment)
	}
	return nil
}

func (n *node) finishIfDue(pod *corev1.Pod, s *sandbox) {
	first := pod.Spec.Containers[0]
	program := ""
	if words := slices.Concat(first.Command, first.Args); len(words) > 0 {
		program = path.Base(words[0])
	}
	if pod.Spec.RestartPolicy == corev1.RestartPolicyAlways || program == "sleep" || first.Image == operatorImage {
		return
	}
	// Clients get to see the Pod run, however late the status was written.
	if pod.Status.Phase != corev1.PodRunning || !n.isDue(pod, s.started.Add(runTime)) {
		return
	}
	if program == "false" {
		s.finish(1)
	} else {
		s.finish(0)
	}
}

// isDue tells whether a time has come. If not, the Pod is looked at again then.
func (n *node) isDue(pod *corev1.Pod, due time.Time) bool {
	left := time.Until(due)
	if left > 0 {
		n.queue.AddAfter(cache.MetaObjectToName(pod), left)
	}
	return left <= 0
}

// allContainers has the init containers first.
func allContainers(pod *corev1.Pod) []corev1.Container {
	return slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
}

func isSidecar(initContainer *corev1.Container) bool {
	return initContainer.RestartPolicy != nil && *initContainer.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

func isTerminal(phase corev1.PodPhase) bool {
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}
