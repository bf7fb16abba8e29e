package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/cert"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
)

const (
	idleTimeout     = time.Hour
	creationTimeout = 30 * time.Second
)

// serveKubeletAPI answers kube-apiserver on a free port of loopback, which it returns. It asks for no credentials.
func serveKubeletAPI(n *node) (int32, error) {
	certificate, key, err := cert.GenerateSelfSignedCertKey(nodeAddress, nil, nil)
	if err != nil {
		return 0, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return 0, err
	}
	listener, err := tls.Listen("tcp", nodeAddress+":0", &tls.Config{Certificates: []tls.Certificate{pair}})
	if err != nil {
		return 0, err
	}
	routes := http.NewServeMux()
	routes.Handle("/containerLogs/{namespace}/{pod}/{container}", n.withContainer(serveLog))
	routes.Handle("/exec/{namespace}/{pod}/{container}", n.withContainer(serveExec))
	routes.Handle("/attach/{namespace}/{pod}/{container}", n.withContainer(serveAttach))
	routes.HandleFunc("/portForward/{namespace}/{pod}", n.servePortForward)
	go func() { log.Fatal(http.Serve(listener, routes)) }()
	return int32(listener.Addr().(*net.TCPAddr).Port), nil
}

func (n *node) requestedSandbox(w http.ResponseWriter, r *http.Request) *sandbox {
	s := n.sandbox(cache.NewObjectName(r.PathValue("namespace"), r.PathValue("pod")))
	if s == nil {
		http.Error(w, fmt.Sprintf("pod %q does not exist", r.PathValue("pod")), http.StatusNotFound)
	}
	return s
}

// withContainer finds the container of a request. An error from serve is a bad request.
func (n *node) withContainer(serve func(http.ResponseWriter, *http.Request, *container) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s := n.requestedSandbox(w, r)
		if s == nil {
			return
		}
		s.mutex.Lock()
		c, reason := s.containers[r.PathValue("container")], s.waiting.Reason
		s.mutex.Unlock()
		if c == nil {
			message := fmt.Sprintf("container %q in pod %q is waiting to start: %s", r.PathValue("container"), r.PathValue("pod"), reason)
			http.Error(w, message, http.StatusBadRequest)
		} else if err := serve(w, r, c); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	}
}

func serveLog(w http.ResponseWriter, r *http.Request, c *container) error {
	options, err := parseLogOptions(r.URL.Query())
	if err != nil {
		return err
	}
	if options.previous {
		if c = c.previous; c == nil {
			return fmt.Errorf("previous terminated container %q not found", r.PathValue("container"))
		}
	}
	w.Header().Set("Content-Type", "text/plain")
	// An error here means that the client has gone.
	_ = c.log.copyTo(r.Context(), w, w.(http.Flusher).Flush, options)
	return nil
}

func streamOptions(r *http.Request, c *container) (*remotecommand.Options, error) {
	if c.exit.Load() != nil {
		return nil, fmt.Errorf("container %q is not running", r.PathValue("container"))
	}
	return remotecommand.NewOptions(r)
}

func serveExec(w http.ResponseWriter, r *http.Request, c *container) error {
	options, err := streamOptions(r, c)
	if err == nil {
		remotecommand.ServeExec(w, r, c, "", "", "", r.URL.Query()["command"], options,
			idleTimeout, creationTimeout, remotecommand.SupportedStreamingProtocols)
	}
	return err
}

func serveAttach(w http.ResponseWriter, r *http.Request, c *container) error {
	options, err := streamOptions(r, c)
	if err == nil {
		remotecommand.ServeAttach(w, r, c, "", "", "", options,
			idleTimeout, creationTimeout, remotecommand.SupportedStreamingProtocols)
	}
	return err
}

// AttachContainer sends the log from its start, until the container ends. It drops all input.
func (c *container) AttachContainer(ctx context.Context, _, _, _ string, in io.Reader, out, _ io.WriteCloser, _ bool, _ <-chan remotecommand.TerminalSize) error {
	if in != nil {
		go io.Copy(io.Discard, in)
	}
	options := wholeLog()
	options.follow = true
	return c.log.copyTo(ctx, orDiscard(out), func() {}, options)
}

func (n *node) servePortForward(w http.ResponseWriter, r *http.Request) {
	s := n.requestedSandbox(w, r)
	if s == nil {
		return
	}
	options, err := portforward.NewV4Options(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	portforward.ServePortForward(w, r, s, r.PathValue("pod"), string(s.uid), options,
		idleTimeout, creationTimeout, portforward.SupportedProtocols)
}

// PortForward answers one HTTP request on any port with the names of the Pod and the port.
func (s *sandbox) PortForward(_ context.Context, pod, _ string, port int32, stream io.ReadWriteCloser) error {
	defer stream.Close()
	request, err := http.ReadRequest(bufio.NewReader(stream))
	if err == io.EOF {
		// An error would end all of kubectl's forwarding, though the client only looked whether the port is open.
		return nil
	} else if err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, request.Body); err != nil {
		return err
	}
	body := fmt.Sprintf("%s port %d\n", pod, port)
	response := http.Response{
		StatusCode: http.StatusOK, ProtoMajor: 1, ProtoMinor: 1, Request: request, Close: true,
		ContentLength: int64(len(body)), Body: io.NopCloser(strings.NewReader(body)),
	}
	return response.Write(stream)
}
