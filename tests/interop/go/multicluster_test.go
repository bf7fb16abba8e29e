package interop

import (
	"context"
	"testing"

	"github.com/kcp-dev/multicluster-provider/apiexport"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	mcbuilder "sigs.k8s.io/multicluster-runtime/pkg/builder"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"
)

// TestMulticlusterController is a provider's controller as kcp's users write it. It writes the name of each Widget's
// workspace into its status, until it is stopped. The kubeconfig is for the provider's workspace.
func TestMulticlusterController(t *testing.T) {
	must(t, apisv1alpha1.AddToScheme(scheme.Scheme))
	config := ctrl.GetConfigOrDie()
	provider, err := apiexport.New(config, "widgets", apiexport.Options{})
	must(t, err)
	manager, err := mcmanager.New(config, provider, ctrl.Options{Metrics: metrics.Options{BindAddress: "0"}})
	must(t, err)
	reconcile := func(ctx context.Context, request mcreconcile.Request) (ctrl.Result, error) {
		workspace, err := manager.GetCluster(ctx, request.ClusterName)
		if err != nil {
			return ctrl.Result{}, err
		}
		widget := newWidget()
		if err := workspace.GetClient().Get(ctx, request.NamespacedName, widget); err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		widget.Object["status"] = map[string]any{"phase": string(request.ClusterName)}
		return ctrl.Result{}, workspace.GetClient().Status().Update(ctx, widget)
	}
	must(t, mcbuilder.ControllerManagedBy(manager).Named("widgets").For(newWidget()).Complete(mcreconcile.Func(reconcile)))
	must(t, manager.Start(ctrl.SetupSignalHandler()))
}
