package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// fileSet has the contents of files, by their paths within a volume.
type fileSet map[string]string

type token struct {
	value   string
	renewal time.Time
}

// volumeFiles returns what a volume holds now, or why it cannot be mounted.
func (n *node) volumeFiles(ctx context.Context, pod *corev1.Pod, s *sandbox, volume *corev1.Volume) (fileSet, error) {
	files := fileSet{}
	switch {
	case volume.ConfigMap != nil:
		return files, files.addKeys(n.configMap(pod, volume.ConfigMap.Name, volume.ConfigMap.Optional), volume.ConfigMap.Items)
	case volume.Secret != nil:
		return files, files.addKeys(n.secret(pod, volume.Secret.SecretName, volume.Secret.Optional), volume.Secret.Items)
	case volume.DownwardAPI != nil:
		return files, files.addFields(pod, s, volume.DownwardAPI.Items)
	case volume.Projected != nil:
		for _, projection := range volume.Projected.Sources {
			if err := n.project(ctx, pod, s, volume.Name, &projection, files); err != nil {
				return nil, err
			}
		}
		return files, nil
	case volume.PersistentVolumeClaim != nil:
		return files, n.checkBound(pod, volume.PersistentVolumeClaim.ClaimName)
	case volume.Ephemeral != nil:
		return files, n.checkBound(pod, pod.Name+"-"+volume.Name)
	}
	// Any other kind is an empty directory. So a volume of the host shows nothing of the host.
	return files, nil
}

func (n *node) project(ctx context.Context, pod *corev1.Pod, s *sandbox, volume string, from *corev1.VolumeProjection, files fileSet) error {
	switch {
	case from.ConfigMap != nil:
		return files.addKeys(n.configMap(pod, from.ConfigMap.Name, from.ConfigMap.Optional), from.ConfigMap.Items)
	case from.Secret != nil:
		return files.addKeys(n.secret(pod, from.Secret.Name, from.Secret.Optional), from.Secret.Items)
	case from.DownwardAPI != nil:
		return files.addFields(pod, s, from.DownwardAPI.Items)
	case from.ServiceAccountToken != nil:
		key := volume + "/" + from.ServiceAccountToken.Path
		if n.isDue(pod, s.tokens[key].renewal) {
			renewed, err := n.requestToken(ctx, pod, from.ServiceAccountToken)
			if err != nil {
				return err
			}
			s.tokens[key] = renewed
		}
		files[from.ServiceAccountToken.Path] = s.tokens[key].value
		return nil
	}
	return errors.New("this kind of projection is not supported")
}

func (n *node) requestToken(ctx context.Context, pod *corev1.Pod, projection *corev1.ServiceAccountTokenProjection) (token, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: projection.ExpirationSeconds,
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	}}
	if projection.Audience != "" {
		request.Spec.Audiences = []string{projection.Audience}
	}
	accounts := n.client.CoreV1().ServiceAccounts(pod.Namespace)
	answer, err := accounts.CreateToken(ctx, pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return token{}, err
	}
	lifetime := time.Until(answer.Status.ExpirationTimestamp.Time)
	return token{answer.Status.Token, time.Now().Add(lifetime / 5 * 4)}, nil
}

func (n *node) checkBound(pod *corev1.Pod, name string) error {
	claim, err := n.claims.PersistentVolumeClaims(pod.Namespace).Get(name)
	if err == nil && claim.Status.Phase != corev1.ClaimBound {
		return fmt.Errorf("the claim %s is not bound", name)
	}
	return err
}

func (files fileSet) addKeys(from source, items []corev1.KeyToPath) error {
	if len(items) == 0 {
		maps.Copy(files, from.data)
		return from.missing
	}
	for _, item := range items {
		value, found, err := from.lookUp(item.Key)
		if err != nil {
			return err
		}
		if found {
			files[item.Path] = value
		}
	}
	return nil
}

func (files fileSet) addFields(pod *corev1.Pod, s *sandbox, items []corev1.DownwardAPIVolumeFile) (err error) {
	for _, item := range items {
		if item.FieldRef != nil {
			files[item.Path], err = podField(pod, s, item.FieldRef.FieldPath)
		} else {
			files[item.Path], err = resourceField(pod, "", item.ResourceFieldRef)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
