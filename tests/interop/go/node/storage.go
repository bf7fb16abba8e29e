package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	storageClass  = "stand-in"
	provisioner   = "stand-in.example.com"
	provisionedBy = "pv.kubernetes.io/provisioned-by"
)

// storage is the provisioner of the default StorageClass. kube-controller-manager binds and releases its volumes.
type storage struct {
	client      kubernetes.Interface
	claims      listers.PersistentVolumeClaimLister
	volumes     listers.PersistentVolumeLister
	claimQueue  queue
	volumeQueue queue
}

func newStorage(ctx context.Context, client kubernetes.Interface, factory informers.SharedInformerFactory) (*storage, error) {
	class := &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{
			Name:        storageClass,
			Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		},
		Provisioner: provisioner,
	}
	_, err := client.StorageV1().StorageClasses().Create(ctx, class, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, err
	}
	claims, volumes := factory.Core().V1().PersistentVolumeClaims(), factory.Core().V1().PersistentVolumes()
	s := &storage{client, claims.Lister(), volumes.Lister(), newQueue(), newQueue()}
	if err := onChange(claims.Informer(), s.claimQueue.Add); err != nil {
		return nil, err
	}
	return s, onChange(volumes.Informer(), s.volumeQueue.Add)
}

func (s *storage) provision(ctx context.Context, name cache.ObjectName) error {
	claim, err := s.claims.PersistentVolumeClaims(name.Namespace).Get(name.Name)
	if err != nil {
		return ctrlclient.IgnoreNotFound(err)
	}
	ours := ptr.Deref(claim.Spec.StorageClassName, "") == storageClass
	if !ours || claim.Spec.VolumeName != "" || claim.DeletionTimestamp != nil {
		return nil
	}
	volumeName := "pvc-" + string(claim.UID)
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: volumeName, Annotations: map[string]string{provisionedBy: provisioner}},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName:              storageClass,
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes:                   claim.Spec.AccessModes,
			VolumeMode:                    claim.Spec.VolumeMode,
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: provisioner, VolumeHandle: volumeName},
			},
		},
	}
	_, err = s.client.CoreV1().PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{})
	return ctrlclient.IgnoreAlreadyExists(err)
}

func (s *storage) reclaim(ctx context.Context, name cache.ObjectName) error {
	volume, err := s.volumes.Get(name.Name)
	if err != nil {
		return ctrlclient.IgnoreNotFound(err)
	}
	ours := volume.Annotations[provisionedBy] == provisioner
	retained := volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain
	if !ours || retained || volume.Status.Phase != corev1.VolumeReleased || volume.DeletionTimestamp != nil {
		return nil
	}
	return ctrlclient.IgnoreNotFound(s.client.CoreV1().PersistentVolumes().Delete(ctx, volume.Name, metav1.DeleteOptions{}))
}
