package interop

import (
	"bytes"
	_ "embed"
	"io"
	"net/http"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
)

const objectsPerKind = 60

//go:embed testdata/valid.yaml
var validObjects string

// What the server makes anew for each request.
var volatile = regexp.MustCompile(`"(uid|creationTimestamp|time|token|expirationTimestamp)":"[^"]*"`)

type endpoint struct {
	client *http.Client
	url    string
}

func (e endpoint) create(t *testing.T, mediaType string, object runtime.Object) (sent []byte, code int, answer string) {
	format, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
	sent, err := runtime.Encode(format.Serializer, object)
	must(t, err)
	response, err := e.client.Post(e.url+"?dryRun=All", mediaType, bytes.NewReader(sent))
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return sent, response.StatusCode, volatile.ReplaceAllString(string(body), `"$1":""`)
}

// A wholly random object is nearly always refused, which shows few of its fields. So most start from a valid one.
func (e endpoint) compare(t *testing.T, valid runtime.Object) {
	accepted := 0
	for seed := range int64(objectsPerKind) {
		object := valid.DeepCopyObject()
		newFiller(seed).scatter(reflect.ValueOf(object), []float64{0.001, 0.02, 0.06, 0.2, 1}[seed%5])
		if named := object.(metav1.Object); named.GetName() == "" {
			named.SetGenerateName("")
		}
		sent, code, asJSON := e.create(t, runtime.ContentTypeJSON, object)
		_, protobufCode, asProtobuf := e.create(t, runtime.ContentTypeProtobuf, object)
		if code != protobufCode || asJSON != asProtobuf {
			t.Fatalf("seed %d: %s\nJSON: %d %s\nprotobuf: %d %s", seed, sent, code, asJSON, protobufCode, asProtobuf)
		}
		if code == http.StatusCreated {
			accepted++
		}
	}
	if accepted < objectsPerKind/10 {
		t.Errorf("only %d of %d objects were accepted", accepted, objectsPerKind)
	}
}

func TestProtobufMeansWhatJSONDoes(t *testing.T) {
	must(t, apiextensions.AddToScheme(scheme.Scheme))
	valid := map[schema.GroupVersionKind]runtime.Object{}
	for document := range strings.SplitSeq(validObjects, "\n---\n") {
		object, kind, err := scheme.Codecs.UniversalDeserializer().Decode([]byte(document), nil, nil)
		must(t, err)
		valid[*kind] = object
	}
	config := ctrl.GetConfigOrDie()
	client, err := rest.HTTPClientFor(config)
	must(t, err)
	_, lists, err := discovery.NewDiscoveryClientForConfigOrDie(config).ServerGroupsAndResources()
	must(t, err)

	for _, list := range lists {
		for _, resource := range list.APIResources {
			kind := schema.FromAPIVersionAndKind(list.GroupVersion, resource.Kind)
			if resource.Group != "" {
				kind.Group = resource.Group
			}
			if !scheme.Scheme.Recognizes(kind) || !slices.Contains(resource.Verbs, "create") {
				continue
			}
			url := path.Join("/apis", list.GroupVersion)
			if list.GroupVersion == "v1" {
				url = "/api/v1"
			}
			if resource.Namespaced {
				url += "/namespaces/default"
			}
			url = path.Join(url, strings.Replace(resource.Name, "/", "/default/", 1))
			object, found := valid[kind]
			if delete(valid, kind); !found {
				t.Errorf("testdata/valid.yaml has no %v", kind)
				continue
			}
			t.Run(kind.GroupKind().String(), func(t *testing.T) { endpoint{client, config.Host + url}.compare(t, object) })
		}
	}
	for kind := range valid {
		t.Errorf("the workspace does not serve %v", kind)
	}
}
