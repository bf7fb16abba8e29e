// Package interop tests the Go clients against the workspace in $KUBECONFIG, which serves Widgets.
package interop

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2/textlogger"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	condition := func(context.Context) (bool, error) { return holds(), nil }
	if err := wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, 90*time.Second, true, condition); err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

// start runs a manager until the returned function is called, or the test ends.
func start(t *testing.T, name string) (ctrl.Manager, func()) {
	manager, err := newManager(name)
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := manager.Start(ctx); err != nil {
			t.Errorf("manager %s: %v", name, err)
		}
	}()
	stop := func() { cancel(); <-done }
	t.Cleanup(stop)
	return manager, stop
}

// TestMain makes the binary the operator itself if $INSTANCE names it.
func TestMain(m *testing.M) {
	ctrl.SetLogger(textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(os.Stderr))))
	name, isOperator := os.LookupEnv("INSTANCE")
	if !isOperator {
		os.Exit(m.Run())
	}
	manager, err := newManager(name)
	if err == nil {
		err = manager.Start(ctrl.SetupSignalHandler())
	}
	if err != nil {
		panic(err)
	}
}

func TestManager(t *testing.T) {
	ctx, key := t.Context(), client.ObjectKey{Namespace: "default", Name: "gear"}
	direct, err := client.New(ctrl.GetConfigOrDie(), client.Options{})
	must(t, err)
	widget, child := newWidget(), &corev1.Secret{}
	reconciled := func(by string, size int) {
		t.Helper()
		eventually(t, fmt.Sprintf("%s to reconcile size %d", by, size), func() bool {
			must(t, direct.Get(ctx, key, widget))
			status, _, _ := unstructured.NestedMap(widget.Object, "status")
			return status["by"] == by && status["observedGeneration"] == widget.GetGeneration() &&
				direct.Get(ctx, key, child) == nil && string(child.Data["size"]) == fmt.Sprint(size)
		})
	}
	resize := func(size int) {
		patch := fmt.Appendf(nil, `{"spec":{"size":%d}}`, size)
		must(t, direct.Patch(ctx, widget, client.RawPatch(types.MergePatchType, patch)))
	}

	// It exists before the manager does, so the cache must learn of it from its first list.
	widget.SetNamespace(key.Namespace)
	widget.SetName(key.Name)
	widget.Object["spec"] = map[string]any{"size": int64(1)}
	must(t, direct.Create(ctx, widget))
	_, stopFirst := start(t, "first")
	reconciled("first", 1)
	if !metav1.IsControlledBy(child, widget) || len(widget.GetFinalizers()) != 1 {
		t.Fatalf("owners %v, finalizers %v", child.OwnerReferences, widget.GetFinalizers())
	}

	second, _ := start(t, "second")
	lease, leaseKey := &coordinationv1.Lease{}, client.ObjectKey{Namespace: "default", Name: leaseName}
	for range 2 {
		version := lease.ResourceVersion
		eventually(t, "a renewal", func() bool {
			return direct.Get(ctx, leaseKey, lease) == nil && lease.ResourceVersion != version
		})
	}
	resize(2)
	reconciled("first", 2)
	select {
	case <-second.Elected():
		t.Fatal("two managers lead")
	default:
	}

	must(t, direct.Delete(ctx, child))
	reconciled("first", 2)

	stopFirst()
	resize(3)
	reconciled("second", 3)
	eventually(t, "the cache to hold the child's metadata", func() bool {
		cached := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
		return second.GetCache().Get(ctx, key, cached) == nil && cached.ResourceVersion == child.ResourceVersion
	})
	for _, reason := range []string{"LeaderElection", "Provided"} {
		eventually(t, "an event "+reason, func() bool {
			events := &corev1.EventList{}
			must(t, direct.List(ctx, events, client.MatchingFields{"reason": reason}))
			return len(events.Items) > 0
		})
	}

	must(t, direct.Delete(ctx, widget))
	eventually(t, "the widget and its child to go", func() bool {
		return apierrors.IsNotFound(direct.Get(ctx, key, widget)) && apierrors.IsNotFound(direct.Get(ctx, key, child))
	})
	must(t, direct.Get(ctx, client.ObjectKey{Namespace: "default", Name: "farewell-gear"}, &corev1.ConfigMap{}))
}
