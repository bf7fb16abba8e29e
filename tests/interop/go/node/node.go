package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
)

// node keeps a sandbox for each Pod that is bound to it, and the Pod's status in step with that.
type node struct {
	client    kubernetes.Interface
	queue     queue
	directory string
	pods      listers.PodLister

	// The rest of this group is unset without files.
	files      bool
	configMaps listers.ConfigMapLister
	secrets    listers.SecretLister
	claims     listers.PersistentVolumeClaimLister
	apiService *corev1.Service

	mutex     sync.Mutex
	sandboxes map[cache.ObjectName]*sandbox
	addresses int
}

func newNode(ctx context.Context, client kubernetes.Interface, factory informers.SharedInformerFactory, directory string, files bool) (*node, error) {
	core := factory.Core().V1()
	n := &node{
		client:    client,
		queue:     newQueue(),
		directory: directory,
		pods:      core.Pods().Lister(),
		files:     files,
		sandboxes: map[cache.ObjectName]*sandbox{},
	}
	if err := onChange(core.Pods().Informer(), n.queue.Add); err != nil || !files {
		return n, err
	}

	n.configMaps, n.secrets, n.claims = core.ConfigMaps().Lister(), core.Secrets().Lister(), core.PersistentVolumeClaims().Lister()
	sources := []cache.SharedIndexInformer{
		core.ConfigMaps().Informer(), core.Secrets().Informer(), core.PersistentVolumeClaims().Informer(),
	}
	for _, informer := range sources {
		if err := onChange(informer, n.syncNeighbours); err != nil {
			return nil, err
		}
	}
	// kube-apiserver makes this Service just after it has become ready.
	return n, wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		service, err := client.CoreV1().Services(metav1.NamespaceDefault).Get(ctx, "kubernetes", metav1.GetOptions{})
		n.apiService = service
		return err == nil, ctrlclient.IgnoreNotFound(err)
	})
}

// syncNeighbours queues the Pods that may refer to an object.
func (n *node) syncNeighbours(object cache.ObjectName) {
	pods, _ := n.pods.Pods(object.Namespace).List(labels.Everything())
	for _, pod := range pods {
		n.queue.Add(cache.MetaObjectToName(pod))
	}
}

func (n *node) sync(ctx context.Context, name cache.ObjectName) error {
	pod, err := n.pods.Pods(name.Namespace).Get(name.Name)
	if old := n.sandbox(name); old != nil && (err != nil || old.uid != pod.UID) {
		if err := n.removeSandbox(name, old); err != nil {
			return err
		}
	}
	if err != nil || pod.Spec.NodeName != nodeName {
		return ctrlclient.IgnoreNotFound(err)
	}

	pods := n.client.CoreV1().Pods(pod.Namespace)
	if !isTerminal(pod.Status.Phase) {
		status, err := n.advance(ctx, pod, n.ensureSandbox(name, pod))
		if equality.Semantic.DeepEqual(status, pod.Status) {
			return err
		}
		// The update brings the Pod back here, for the next step or another try.
		pod = pod.DeepCopy()
		pod.Status = status
		_, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		return ctrlclient.IgnoreNotFound(err)
	}
	if grace := pod.DeletionGracePeriodSeconds; grace != nil && *grace > 0 {
		options := metav1.NewPreconditionDeleteOptions(string(pod.UID))
		options.GracePeriodSeconds = new(int64(0))
		return ctrlclient.IgnoreNotFound(pods.Delete(ctx, pod.Name, *options))
	}
	return nil
}

func (n *node) sandbox(name cache.ObjectName) *sandbox {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.sandboxes[name]
}

func (n *node) ensureSandbox(name cache.ObjectName, pod *corev1.Pod) *sandbox {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.sandboxes[name] == nil {
		n.addresses++
		n.sandboxes[name] = &sandbox{
			uid: pod.UID,
			// This range is reserved for tests, and nothing listens there. Endpoints may not be on loopback.
			address:    fmt.Sprintf("198.18.%d.%d", n.addresses>>8&0xff, n.addresses&0xff),
			directory:  filepath.Join(n.directory, pod.Namespace+"_"+string(pod.UID)),
			containers: map[string]*container{},
			mounted:    map[mountPoint]fileSet{},
			tokens:     map[string]token{},
		}
	}
	return n.sandboxes[name]
}

func (n *node) removeSandbox(name cache.ObjectName, s *sandbox) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.stop(exitKilled)
	if err := os.RemoveAll(s.directory); err != nil {
		return err
	}
	n.mutex.Lock()
	defer n.mutex.Unlock()
	delete(n.sandboxes, name)
	return nil
}
