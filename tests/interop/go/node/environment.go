package main

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// environment returns a container's variables as NAME=value, sorted by name.
func (n *node) environment(pod *corev1.Pod, s *sandbox, spec *corev1.Container) ([]string, error) {
	if !n.files {
		return nil, nil
	}
	values := map[string]string{
		"KUBERNETES_SERVICE_HOST": n.apiService.Spec.ClusterIP,
		"KUBERNETES_SERVICE_PORT": strconv.Itoa(int(n.apiService.Spec.Ports[0].Port)),
	}
	for _, from := range spec.EnvFrom {
		var all source
		if ref := from.ConfigMapRef; ref != nil {
			all = n.configMap(pod, ref.Name, ref.Optional)
		} else if ref := from.SecretRef; ref != nil {
			all = n.secret(pod, ref.Name, ref.Optional)
		}
		if all.missing != nil {
			return nil, all.missing
		}
		for key, value := range all.data {
			values[from.Prefix+key] = value
		}
	}
	for _, variable := range spec.Env {
		if variable.ValueFrom == nil {
			values[variable.Name] = expand(variable.Value, values)
			continue
		}
		value, found, err := n.valueFrom(pod, s, spec, variable.ValueFrom)
		if err != nil {
			return nil, err
		}
		if found {
			values[variable.Name] = value
		}
	}
	var environment []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		environment = append(environment, name+"="+values[name])
	}
	return environment, nil
}

func (n *node) valueFrom(pod *corev1.Pod, s *sandbox, spec *corev1.Container, from *corev1.EnvVarSource) (value string, found bool, err error) {
	switch {
	case from.ConfigMapKeyRef != nil:
		return n.configMap(pod, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional).lookUp(from.ConfigMapKeyRef.Key)
	case from.SecretKeyRef != nil:
		return n.secret(pod, from.SecretKeyRef.Name, from.SecretKeyRef.Optional).lookUp(from.SecretKeyRef.Key)
	case from.FieldRef != nil:
		value, err = podField(pod, s, from.FieldRef.FieldPath)
	case from.ResourceFieldRef != nil:
		value, err = resourceField(pod, spec.Name, from.ResourceFieldRef)
	default:
		err = errors.New("this kind of valueFrom is not supported")
	}
	return value, err == nil, err
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand replaces $(NAME) where the name is known, and $$ with $.
func expand(text string, values map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, found := values[match[2:len(match)-1]]; found {
			return value
		}
		return match
	})
}
