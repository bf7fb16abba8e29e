package main

import (
	"context"
	"log"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// queue holds the names of objects to look at, and tries again those that fail.
type queue struct {
	workqueue.TypedRateLimitingInterface[cache.ObjectName]
}

func newQueue() queue {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](20*time.Millisecond, 2*time.Second)
	return queue{workqueue.NewTypedRateLimitingQueue(backoff)}
}

func (q queue) start(ctx context.Context, workers int, reconcile func(context.Context, cache.ObjectName) error) {
	context.AfterFunc(ctx, q.ShutDown)
	for range workers {
		go func() {
			for {
				name, shutDown := q.Get()
				if shutDown {
					return
				}
				if err := reconcile(ctx, name); err == nil {
					q.Forget(name)
				} else {
					if !apierrors.IsConflict(err) {
						log.Printf("%s: %v", name, err)
					}
					q.AddRateLimited(name)
				}
				q.Done(name)
			}
		}()
	}
}

// onChange calls changed with the name of each object that is added, updated or deleted.
func onChange(informer cache.SharedIndexInformer, changed func(cache.ObjectName)) error {
	handle := func(object any) {
		if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
			changed(name)
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    handle,
		UpdateFunc: func(_, object any) { handle(object) },
		DeleteFunc: handle,
	})
	return err
}
