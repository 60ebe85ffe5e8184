// Package activator answers for the tenants that sleep. It holds a caller's connection, asks the manager for the tenant, and
// joins the two once the API server is ready. It has no key and ends no TLS, and it dials only what the manager tells it.
package activator

import (
	"context"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"nestling.example/nestling/internal/activation"
	"nestling.example/nestling/internal/serve"
	"nestling.example/nestling/internal/splice"
	"nestling.example/nestling/tenant"
)

type activator struct {
	bindIP   string
	requests corev1client.ConfigMapInterface
	routes   atomic.Pointer[activation.Routes]
	// open counts the connections, and the requests that the host has yet to take.
	open atomic.Int32
	// listening is used only by the informer. Each function closes a tenant's ports.
	listening map[listenerKey]context.CancelFunc
}

type listenerKey struct {
	id   tenant.ID
	port int32
}

// Run serves until the context ends, and then drains.
func Run(ctx context.Context, options serve.Options) error {
	config := rest.CopyConfig(options.Host)
	config.QPS = -1
	host, err := corev1client.NewForConfig(config)
	if err != nil {
		return err
	}
	a := &activator{bindIP: options.BindIP, requests: host.ConfigMaps(options.Namespace), listening: map[listenerKey]context.CancelFunc{}}
	// A held caller still needs the routes and the requests after the pod has been told to stop.
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	follow := func(item any) { a.follow(serving, activation.ParseRoutes(item.(*corev1.ConfigMap).Data)) }
	byName := fields.OneTermEqualSelector(metav1.ObjectNameField, activation.Name)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(host.RESTClient(), "configmaps", options.Namespace, byName),
		ObjectType:    &corev1.ConfigMap{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: follow, UpdateFunc: func(_, item any) { follow(item) }},
	})
	go informer.RunWithContext(serving)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	answer := http.NewServeMux()
	answer.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	go func() {
		defer stop()
		select {
		case <-ctx.Done():
			a.drain(serving)
		case <-serving.Done():
		}
	}()
	return serve.HTTP(options.BindIP, activation.ProbePort, &http.Server{Handler: answer})(serving)
}

// follow opens and closes ports. A connection that has been joined outlasts its port.
func (a *activator) follow(ctx context.Context, routes activation.Routes) {
	a.routes.Store(&routes)
	for key, stop := range a.listening {
		if routes.ByTenant[key.id].Port != key.port {
			stop()
			delete(a.listening, key)
		}
	}
	for id, route := range routes.ByTenant {
		if key := (listenerKey{id, route.Port}); a.listening[key] == nil {
			if stop, err := a.listen(ctx, route); err != nil {
				klog.FromContext(ctx).Error(err, "Cannot listen; will retry with the next change", "tenant", id)
			} else {
				a.listening[key] = stop
			}
		}
	}
}

func (a *activator) listen(ctx context.Context, route activation.Route) (context.CancelFunc, error) {
	var serving sync.WaitGroup
	s := &sleeper{a, route.Cluster.ID(), make(chan string, 1), make(chan struct{}, maxWaiting), make(chan struct{}, maxWaiting)}
	open, closeAll := context.WithCancel(ctx)
	go s.ask(open)
	stop := func() { closeAll(); serving.Wait() }
	for port, handle := range map[int32]func(context.Context, net.Conn){route.Port: s.serveAPI, route.VisitorPort(): s.serveVisitor} {
		listener, err := serve.Listen(ctx, a.bindIP, int(port))
		if err != nil {
			stop()
			return nil, err
		}
		serving.Go(func() {
			splice.Serve(open, listener, func(caller net.Conn) {
				a.open.Add(1)
				defer a.open.Add(-1)
				defer context.AfterFunc(ctx, func() { _ = caller.Close() })()
				handle(ctx, caller)
			})
		})
	}
	return stop, nil
}
