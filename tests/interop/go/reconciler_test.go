package interop

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const (
	finalizer = "example.com/farewell"
	leaseName = "widget-operator"
)

func newWidget() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Widget"}}
}

// reconciler keeps a Secret for each Widget, and signs the Widget's status with its name.
type reconciler struct {
	ctrl.Manager
	name string
}

func newManager(name string) (ctrl.Manager, error) {
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Client:                        client.Options{Cache: &client.CacheOptions{Unstructured: true}},
		Metrics:                       metrics.Options{BindAddress: "0"},
		LeaderElection:                true,
		LeaderElectionID:              leaseName,
		LeaderElectionNamespace:       "default",
		LeaderElectionReleaseOnCancel: true,
		RetryPeriod:                   new(200 * time.Millisecond),
	})
	if err != nil {
		return nil, err
	}
	controller := ctrl.NewControllerManagedBy(manager).Named(name).For(newWidget()).Owns(&corev1.Secret{})
	return manager, controller.Complete(reconciler{manager, name})
}

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	widget := newWidget()
	if err := r.GetClient().Get(ctx, request.NamespacedName, widget); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if widget.GetDeletionTimestamp() != nil {
		return ctrl.Result{}, r.finalize(ctx, widget)
	}
	if controllerutil.AddFinalizer(widget, finalizer) {
		return ctrl.Result{}, r.GetClient().Update(ctx, widget)
	}
	return ctrl.Result{}, r.provide(ctx, widget)
}

func (r reconciler) provide(ctx context.Context, widget *unstructured.Unstructured) error {
	child := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: widget.GetNamespace(), Name: widget.GetName()}}
	outcome, err := controllerutil.CreateOrUpdate(ctx, r.GetClient(), child, func() error {
		size, _, _ := unstructured.NestedInt64(widget.Object, "spec", "size")
		child.Data = map[string][]byte{"size": fmt.Append(nil, size)}
		return ctrl.SetControllerReference(widget, child, r.GetScheme())
	})
	if err != nil {
		return err
	}
	if outcome != controllerutil.OperationResultNone {
		r.GetEventRecorder(r.name).Eventf(widget, child, corev1.EventTypeNormal, "Provided", "Provide", "it has its Secret")
	}
	widget.Object["status"] = map[string]any{"phase": "Ready", "by": r.name, "observedGeneration": widget.GetGeneration()}
	return r.GetClient().Status().Update(ctx, widget)
}

func (r reconciler) finalize(ctx context.Context, widget *unstructured.Unstructured) error {
	name := metav1.ObjectMeta{Namespace: widget.GetNamespace(), Name: "farewell-" + widget.GetName()}
	if err := r.GetClient().Create(ctx, &corev1.ConfigMap{ObjectMeta: name}); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	controllerutil.RemoveFinalizer(widget, finalizer)
	return client.IgnoreNotFound(r.GetClient().Update(ctx, widget))
}
