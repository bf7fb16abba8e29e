package main

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// podStatus describes a sandbox, and keeps what others have put in the Pod's status.
func podStatus(pod *corev1.Pod, s *sandbox) corev1.PodStatus {
	status := *pod.Status.DeepCopy()
	status.Phase, status.ObservedGeneration = s.phase, pod.Generation
	status.HostIP, status.HostIPs = nodeAddress, []corev1.HostIP{{IP: nodeAddress}}
	status.PodIP, status.PodIPs = s.address, []corev1.PodIP{{IP: s.address}}
	if status.StartTime == nil {
		status.StartTime = new(now())
	}

	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	containersReady := true
	for _, spec := range pod.Spec.InitContainers {
		one := containerStatus(&spec, s)
		// An init container counts as ready once it has done its work.
		one.Ready = one.Ready || (!isSidecar(&spec) && one.State.Terminated != nil && one.State.Terminated.ExitCode == 0)
		containersReady = containersReady && one.Ready
		status.InitContainerStatuses = append(status.InitContainerStatuses, one)
	}
	for _, spec := range pod.Spec.Containers {
		one := containerStatus(&spec, s)
		containersReady = containersReady && one.Ready
		status.ContainerStatuses = append(status.ContainerStatuses, one)
	}

	notReady := "ContainersNotReady"
	if s.phase == corev1.PodSucceeded {
		notReady = "PodCompleted"
	} else if s.phase == corev1.PodFailed {
		notReady = "PodFailed"
	}
	initialized := len(s.containers) > 0 || len(pod.Spec.InitContainers) == 0
	setCondition(&status, corev1.PodScheduled, true, "")
	setCondition(&status, corev1.PodReadyToStartContainers, s.phase == corev1.PodRunning, "")
	setCondition(&status, corev1.PodInitialized, initialized, "ContainersNotInitialized")
	setCondition(&status, corev1.ContainersReady, containersReady, notReady)
	if containersReady {
		setCondition(&status, corev1.PodReady, gatesAreOpen(pod), "ReadinessGatesNotReady")
	} else {
		setCondition(&status, corev1.PodReady, false, notReady)
	}
	return status
}

func containerStatus(spec *corev1.Container, s *sandbox) corev1.ContainerStatus {
	status := corev1.ContainerStatus{Name: spec.Name, Image: spec.Image, Started: new(false)}
	c := s.containers[spec.Name]
	if c == nil {
		if isTerminal(s.phase) {
			status.State.Terminated = &corev1.ContainerStateTerminated{ExitCode: exitKilled, Reason: "ContainerStatusUnknown"}
		} else {
			status.State.Waiting = new(s.waiting)
		}
		return status
	}
	status.Image, status.ImageID, status.ContainerID, status.RestartCount = c.image, "stand-in://"+c.image, c.id, c.restarts
	status.State = containerState(c)
	status.Ready = status.State.Running != nil
	status.Started = new(status.Ready)
	if c.previous != nil {
		status.LastTerminationState = containerState(c.previous)
	}
	return status
}

func containerState(c *container) corev1.ContainerState {
	exit := c.exit.Load()
	if exit == nil {
		return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: timestamp(c.started)}}
	}
	reason := "Completed"
	if exit.code != 0 {
		reason = "Error"
	}
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: exit.code, Reason: reason, StartedAt: timestamp(c.started), FinishedAt: timestamp(exit.at), ContainerID: c.id,
	}}
}

func gatesAreOpen(pod *corev1.Pod) bool {
	for _, gate := range pod.Spec.ReadinessGates {
		opens := func(c corev1.PodCondition) bool {
			return c.Type == gate.ConditionType && c.Status == corev1.ConditionTrue
		}
		if !slices.ContainsFunc(pod.Status.Conditions, opens) {
			return false
		}
	}
	return true
}

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool, reasonIfNot string) {
	condition := corev1.PodCondition{
		Type: kind, Status: corev1.ConditionTrue, ObservedGeneration: status.ObservedGeneration, LastTransitionTime: now(),
	}
	if !holds {
		condition.Status, condition.Reason = corev1.ConditionFalse, reasonIfNot
	}
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
		return
	}
	if old := status.Conditions[i]; old.Status == condition.Status {
		condition.LastTransitionTime = old.LastTransitionTime
	}
	status.Conditions[i] = condition
}

// timestamp has whole seconds, as stored, so that an unchanged status compares equal.
func timestamp(t time.Time) metav1.Time {
	return metav1.NewTime(t.Truncate(time.Second))
}

func now() metav1.Time {
	return timestamp(time.Now())
}
