package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const (
	operatorImage = "stand-in/operator"
	// operatorCommand is the first argument with which the node starts itself as that image.
	operatorCommand = "operator"
	namespaceFile   = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
)

// runOperator keeps a ConfigMap for each Widget in its namespace. It knows only its Pod's environment and files.
func runOperator(ctx context.Context, root string) error {
	if err := errors.Join(syscall.Chroot(root), os.Chdir("/")); err != nil {
		return fmt.Errorf("entering the container's root directory: %w", err)
	}
	ctrl.SetLogger(klog.Background())
	config, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	// There is no Pod network, so a Service's address would lead to some stranger on the host's network.
	if host := os.Getenv("KUBERNETES_SERVICE_HOST"); !net.ParseIP(host).IsLoopback() {
		return fmt.Errorf("KUBERNETES_SERVICE_HOST is %s, but only a loopback address can be reached from here", host)
	}
	namespace, err := os.ReadFile(namespaceFile)
	if err != nil {
		return err
	}
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{string(namespace): {}}},
		Client:  client.Options{Cache: &client.CacheOptions{Unstructured: true}},
		Metrics: metrics.Options{BindAddress: "0"},
	})
	if err != nil {
		return err
	}
	err = ctrl.NewControllerManagedBy(manager).For(newWidget()).Owns(&corev1.ConfigMap{}).Complete(reporter{manager.GetClient()})
	if err != nil {
		return err
	}
	return manager.Start(ctx)
}

func newWidget() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Widget"}}
}

type reporter struct {
	client.Client
}

func (r reporter) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	widget := newWidget()
	if err := r.Get(ctx, request.NamespacedName, widget); err != nil || widget.GetDeletionTimestamp() != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	size, _, err := unstructured.NestedInt64(widget.Object, "spec", "size")
	if err != nil {
		return ctrl.Result{}, err
	}
	report := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name + "-report"}}
	outcome, err := controllerutil.CreateOrUpdate(ctx, r, report, func() error {
		report.Data = map[string]string{"size": strconv.FormatInt(size, 10)}
		return controllerutil.SetControllerReference(widget, report, r.Scheme())
	})
	if err == nil {
		fmt.Printf("reconciled %s: %s %s\n", request, report.Name, outcome)
	}
	return ctrl.Result{}, err
}
