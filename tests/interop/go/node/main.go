// Command stand-in-node takes a kubelet's place in tests, where no container can run.
//
// It takes Pods through their life cycle, provisions their claims, writes their files and answers the kubelet's API.
// The only image that it really runs is stand-in/operator.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()

	var err error
	if len(os.Args) == 3 && os.Args[1] == operatorCommand {
		err = runOperator(ctx, os.Args[2])
	} else {
		err = runNode(ctx)
	}
	if err != nil && ctx.Err() == nil {
		log.Fatal(err)
	}
}

func runNode(ctx context.Context) error {
	// The default set has controller-runtime's flags in it.
	flags := flag.NewFlagSet("stand-in-node", flag.ExitOnError)
	kubeconfig := flags.String("kubeconfig", "", "the kubeconfig of the cluster's administrator")
	directory := flags.String("directory", "", "where the containers' root directories go")
	files := flags.Bool("files", true, "give containers their volumes and environment, and wait for what those name")
	if err := flags.Parse(os.Args[1:]); err != nil {
		return err
	}
	if *kubeconfig == "" || *directory == "" || flags.NArg() > 0 {
		return errors.New("usage: stand-in-node --kubeconfig FILE --directory DIR [--files=false]")
	}
	absolute, err := filepath.Abs(*directory)
	if err != nil {
		return err
	}

	config, err := clientcmd.BuildConfigFromFlags("", *kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1 // This turns the client's rate limit off.
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}

	factory := informers.NewSharedInformerFactory(client, 0)
	storage, err := newStorage(ctx, client, factory)
	if err != nil {
		return err
	}
	node, err := newNode(ctx, client, factory, absolute, *files)
	if err != nil {
		return err
	}
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())

	port, err := serveKubeletAPI(node)
	if err != nil {
		return err
	}
	if err := register(ctx, client, port); err != nil {
		return err
	}
	storage.claimQueue.start(ctx, 4, storage.provision)
	storage.volumeQueue.start(ctx, 4, storage.reclaim)
	node.queue.start(ctx, 16, node.sync)
	log.Printf("the node %s is ready, with its API on port %d", nodeName, port)
	<-ctx.Done()
	return nil
}
