package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// source is a ConfigMap or a Secret as a Pod refers to it, for its files or its environment.
type source struct {
	description string
	optional    bool
	data        map[string]string
	// missing is set if the object does not exist and is not optional.
	missing error
}

func (n *node) configMap(pod *corev1.Pod, name string, optional *bool) source {
	s := source{description: "ConfigMap " + name, optional: ptr.Deref(optional, false), data: map[string]string{}}
	if configMap, err := n.configMaps.ConfigMaps(pod.Namespace).Get(name); err == nil {
		maps.Copy(s.data, configMap.Data)
		for key, value := range configMap.BinaryData {
			s.data[key] = string(value)
		}
	} else if !s.optional {
		s.missing = err
	}
	return s
}

func (n *node) secret(pod *corev1.Pod, name string, optional *bool) source {
	s := source{description: "Secret " + name, optional: ptr.Deref(optional, false), data: map[string]string{}}
	if secret, err := n.secrets.Secrets(pod.Namespace).Get(name); err == nil {
		for key, value := range secret.Data {
			s.data[key] = string(value)
		}
	} else if !s.optional {
		s.missing = err
	}
	return s
}

func (s source) lookUp(key string) (value string, found bool, err error) {
	if s.missing != nil {
		return "", false, s.missing
	}
	value, found = s.data[key]
	if !found && !s.optional {
		return "", false, fmt.Errorf("couldn't find key %s in %s", key, s.description)
	}
	return value, found, nil
}

// podField is the downward API's value for a path.
func podField(pod *corev1.Pod, s *sandbox, path string) (string, error) {
	if field, key, found := strings.Cut(strings.TrimSuffix(path, "']"), "['"); found {
		switch field {
		case "metadata.annotations":
			return pod.Annotations[key], nil
		case "metadata.labels":
			return pod.Labels[key], nil
		}
	}
	switch path {
	case "metadata.name":
		return pod.Name, nil
	case "metadata.namespace":
		return pod.Namespace, nil
	case "metadata.uid":
		return string(pod.UID), nil
	case "metadata.annotations":
		return formatMap(pod.Annotations), nil
	case "metadata.labels":
		return formatMap(pod.Labels), nil
	case "spec.nodeName":
		return pod.Spec.NodeName, nil
	case "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName, nil
	case "status.hostIP", "status.hostIPs":
		return nodeAddress, nil
	case "status.podIP", "status.podIPs":
		return s.address, nil
	}
	return "", fmt.Errorf("the field %s is not supported", path)
}

func formatMap(values map[string]string) string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, fmt.Sprintf("%s=%q", key, values[key]))
	}
	return strings.Join(lines, "\n")
}

// resourceField is a request or a limit, in units of the divisor and rounded up. A missing limit is the node's.
func resourceField(pod *corev1.Pod, defaultContainer string, selector *corev1.ResourceFieldSelector) (string, error) {
	name := selector.ContainerName
	if name == "" {
		name = defaultContainer
	}
	containers := allContainers(pod)
	i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name })
	if i < 0 {
		return "", fmt.Errorf("the Pod has no container %s", name)
	}
	kind, suffix, _ := strings.Cut(selector.Resource, ".")
	resource := corev1.ResourceName(suffix)
	quantity := containers[i].Resources.Requests[resource]
	if kind == "limits" {
		if quantity = containers[i].Resources.Limits[resource]; quantity.IsZero() {
			quantity = capacity[resource]
		}
	}
	divisor := int64(1000)
	if !selector.Divisor.IsZero() {
		divisor = selector.Divisor.MilliValue()
	}
	return strconv.FormatInt((quantity.MilliValue()+divisor-1)/divisor, 10), nil
}
