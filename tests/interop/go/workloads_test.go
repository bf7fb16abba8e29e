package interop

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

//go:embed testdata/workloads.yaml
var validWorkloads string

var (
	// A cluster assigns these, and a workspace does not. The differential test has cases for them.
	assigned = []string{"clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "healthCheckNodePort", "nodePort"}
	// These are left as they are.
	untested = []string{
		// The reference gives it a default once its feature is on.
		"RollingUpdateStatefulSetStrategy.maxUnavailable",
		// Admission sets it before the reference needs it, and the cluster that runs the Pod does so for Warren.
		"PodSpec.serviceAccountName",
		// Both drop it, but the reference first counts it as a change.
		"Endpoint.deprecatedTopology",
		// Only a kubelet writes these, and Warren takes them unchecked.
		"ContainerStatus.allocatedResourcesStatus", "ContainerStatus.user", "PodStatus.extendedResourceClaimStatus",
	}
	// UIDs and recent times differ between any two servers.
	ownValues   = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|20[2-9][0-9]-[0-9-]{5}T[0-9:]{8}Z`)
	volumeIndex = regexp.MustCompile(`volumes\[[0-9]+\]`)
)

type server struct {
	client *http.Client
	host   string
}

func connect(t *testing.T, variable string) server {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv(variable))
	must(t, err)
	client, err := rest.HTTPClientFor(config)
	must(t, err)
	return server{client, config.Host}
}

func (s server) send(t *testing.T, method, url, mediaType string, object runtime.Object) (code int, answer []byte) {
	var body []byte
	if object != nil {
		format, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
		var err error
		body, err = runtime.Encode(format.Serializer, object)
		must(t, err)
	}
	request, err := http.NewRequest(method, s.host+url, bytes.NewReader(body))
	must(t, err)
	request.Header.Set("Content-Type", mediaType)
	response, err := s.client.Do(request)
	if err != nil && strings.Contains(err.Error(), "INTERNAL_ERROR") {
		return http.StatusInternalServerError, []byte("{}")
	}
	must(t, err)
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, answer
}

// outcome returns the code, and then a line for each refused field or each value of the stored object.
func outcome(t *testing.T, code int, answer []byte) []string {
	lines := []string{"code " + strconv.Itoa(code)}
	if code >= 300 {
		var status metav1.Status
		must(t, json.Unmarshal(answer, &status))
		details := cmp.Or(status.Details, &metav1.StatusDetails{})
		for _, cause := range details.Causes {
			if details.Kind == "StatefulSet" {
				// The reference puts the volumes of claim templates in random order.
				cause.Field = volumeIndex.ReplaceAllString(cause.Field, "volumes[]")
			}
			if cause.Type != metav1.CauseTypeInternal && !strings.HasSuffix(cause.Field, ".nodePort") {
				lines = append(lines, fmt.Sprintf("%s %s", cause.Type, cause.Field))
			}
		}
		return lines
	}
	var object map[string]any
	must(t, json.Unmarshal(ownValues.ReplaceAll(answer, []byte("own")), &object))
	for _, field := range [][]string{{"managedFields"}, {"resourceVersion"}, {"annotations", "kcp.io/cluster"}} {
		unstructured.RemoveNestedField(object["metadata"].(map[string]any), field...)
	}
	return flatten(lines, "", object)
}

func flatten(lines []string, at string, value any) []string {
	switch value := value.(type) {
	case map[string]any:
		if len(value) == 0 && at != ".metadata.annotations" {
			return append(lines, at+" {}")
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if !slices.Contains(assigned, name) {
				lines = flatten(lines, at+"."+name, value[name])
			}
		}
		return lines
	case []any:
		for i, item := range value {
			lines = flatten(lines, fmt.Sprintf("%s[%d]", at, i), item)
		}
		return lines
	default:
		return append(lines, fmt.Sprintf("%s %#v", at, value))
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// comparison sends the same objects of one kind to both servers.
type comparison struct {
	*testing.T
	reference, warren server
	accepted, refused int
}

// write sends each server the object that `object` makes for it. Warren also gets it as protobuf, unless it is stored.
func (c *comparison) write(what, method, url string, object func(server) runtime.Object) {
	code, answer := c.reference.send(c.T, method, url, runtime.ContentTypeJSON, object(c.reference))
	expected := outcome(c.T, code, answer)
	mediaTypes := []string{runtime.ContentTypeJSON}
	if strings.Contains(url, "dryRun") {
		mediaTypes = append(mediaTypes, runtime.ContentTypeProtobuf)
	} else if code >= 300 {
		c.Fatalf("%s: the reference refuses a valid object: %s", what, answer)
	}
	for _, mediaType := range mediaTypes {
		sent := object(c.warren)
		ownCode, ownAnswer := c.warren.send(c.T, method, url, mediaType, sent)
		actual := outcome(c.T, ownCode, ownAnswer)
		// A few wrong objects make the reference panic.
		if code == http.StatusInternalServerError && ownCode == http.StatusUnprocessableEntity {
			continue
		}
		if lacks, adds := without(expected, actual), without(actual, expected); len(lacks)+len(adds) > 0 {
			text, _ := json.Marshal(sent)
			c.Errorf("%s as %s\nlacks: %q\nadds: %q\nreference: %.3000s\nwarren: %.3000s\nsent: %s", what, mediaType, lacks, adds, answer, ownAnswer, text)
			return
		}
	}
	if code < 300 {
		c.accepted++
	} else {
		c.refused++
	}
}

// schemaOf notes the words of the reference's enumerations, and returns the fields that it knows, as `Type.field`.
func schemaOf(t *testing.T, reference server, words *vocabulary, apiVersions []string) map[string]bool {
	known := map[string]bool{}
	for _, apiVersion := range apiVersions {
		var document struct {
			Components struct {
				Schemas map[string]struct {
					Properties map[string]struct {
						Enum  []string
						Items struct{ Enum []string }
					}
				}
			}
		}
		_, text := reference.send(t, "GET", "/openapi/v3"+root(apiVersion), "", nil)
		must(t, json.Unmarshal(text, &document))
		for _, name := range slices.Sorted(maps.Keys(document.Components.Schemas)) {
			for field, property := range document.Components.Schemas[name].Properties {
				known[path.Ext(name)[1:]], known[path.Ext(name)[1:]+"."+field] = true, true
				for _, word := range append(property.Enum, property.Items.Enum...) {
					words.addWord(field, word)
				}
			}
		}
	}
	return known
}

func root(apiVersion string) string {
	if apiVersion == "v1" {
		return "/api/v1"
	}
	return "/apis/" + apiVersion
}

func collectionOf(object runtime.Object) string {
	kind := object.GetObjectKind().GroupVersionKind()
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	if kind.Kind == "PersistentVolume" || strings.HasSuffix(kind.Kind, "Class") {
		return path.Join(root(kind.GroupVersion().String()), resource.Resource)
	}
	namespace := cmp.Or(object.(metav1.Object).GetNamespace(), "default")
	return path.Join(root(kind.GroupVersion().String()), "namespaces", namespace, resource.Resource)
}

func setting(name string, otherwise uint64) uint64 {
	if number, err := strconv.ParseUint(os.Getenv(name), 10, 64); err == nil {
		return number
	}
	return otherwise
}

func TestWorkloadsAreStoredAsByKubeAPIServer(t *testing.T) {
	reference, warren := connect(t, "REFERENCE_KUBECONFIG"), connect(t, "KUBECONFIG")
	words := &vocabulary{words: map[string][]string{}, parts: map[reflect.Type][]reflect.Value{}}
	var valid []runtime.Object
	var apiVersions []string
	for document := range strings.SplitSeq(validWorkloads, "\n---\n") {
		object, kind, err := scheme.Codecs.UniversalDeserializer().Decode([]byte(document), nil, nil)
		must(t, err)
		valid, apiVersions = append(valid, object), append(apiVersions, kind.GroupVersion().String())
	}
	known := schemaOf(t, reference, words, slices.Compact(slices.Sorted(slices.Values(apiVersions))))
	words.skips = func(owner reflect.Type, field string) bool {
		name := owner.Name() + "." + field
		if owner == reflect.TypeFor[metav1.ObjectMeta]() {
			return field != "labels" && field != "annotations"
		}
		return slices.Contains(assigned, field) || slices.Contains(untested, name) || (field != "" && known[owner.Name()] && !known[name])
	}
	for _, object := range valid {
		words.learn(reflect.ValueOf(object).Elem(), "")
	}
	for _, object := range valid {
		t.Run(object.GetObjectKind().GroupVersionKind().Kind+"-"+object.(metav1.Object).GetName(), func(t *testing.T) {
			t.Parallel()
			compareWrites(&comparison{T: t, reference: reference, warren: warren}, words, object)
		})
	}
}

// compareWrites tries changed copies of a valid object as new objects, as updates of it, and as its status.
func compareWrites(c *comparison, words *vocabulary, valid runtime.Object) {
	collection := collectionOf(valid)
	url := collection + "/" + valid.(metav1.Object).GetName()
	ofStatus := func(path string) bool { return strings.HasPrefix(path, ".Status") }
	ofRest := func(path string) bool {
		return path != "" && !strings.HasPrefix(path, ".ObjectMeta") && !ofStatus(path)
	}
	vary := func(what, method, url string, start map[server]runtime.Object, isWanted func(string) bool) {
		places := words.places(start[c.reference], isWanted)
		// A large object has more to get wrong.
		first, count := setting("SEED", 0), setting("ROUNDS", 1)*uint64(10+places/8)
		for seed := first; seed < first+count; seed++ {
			c.write(fmt.Sprintf("%s with seed %d", what, seed), method, url+"?dryRun=All", func(s server) runtime.Object {
				object := start[s].DeepCopyObject()
				words.mutate(object, seed, float64(1+seed%4)/float64(places), isWanted)
				return object
			})
		}
	}
	stored := func() map[server]runtime.Object {
		objects := map[server]runtime.Object{}
		for _, s := range []server{c.reference, c.warren} {
			_, text := s.send(c.T, "GET", url, "", nil)
			object, _, err := scheme.Codecs.UniversalDeserializer().Decode(text, nil, nil)
			must(c.T, err)
			objects[s] = object
		}
		return objects
	}

	vary("create", "POST", collection, map[server]runtime.Object{c.reference: valid, c.warren: valid}, ofRest)
	c.write("create", "POST", collection, func(server) runtime.Object { return valid })
	if status := reflect.ValueOf(valid).Elem().FieldByName("Status"); status.IsValid() {
		withStatus := stored()
		for _, object := range withStatus {
			reflect.ValueOf(object).Elem().FieldByName("Status").Set(status)
		}
		vary("first status", "PUT", url+"/status", withStatus, ofStatus)
		c.write("status", "PUT", url+"/status", func(s server) runtime.Object { return withStatus[s] })
		vary("later status", "PUT", url+"/status", stored(), ofStatus)
	}
	vary("update", "PUT", url, stored(), ofRest)
	if !c.Failed() && (c.accepted < 3 || c.refused == 0) {
		c.Errorf("%d writes were accepted and %d refused, which shows too little", c.accepted, c.refused)
	}
	c.Logf("%d writes were accepted and %d refused", c.accepted, c.refused)
}

func TestWorkloadSchemasMergeAsThoseOfKubeAPIServer(t *testing.T) {
	type node map[string]any
	schemasOf := func(s server, apiVersion string) map[string]struct{ Properties map[string]node } {
		var document struct {
			Components struct {
				Schemas map[string]struct{ Properties map[string]node }
			}
		}
		_, text := s.send(t, "GET", "/openapi/v3"+root(apiVersion), "", nil)
		must(t, json.Unmarshal(text, &document))
		return document.Components.Schemas
	}
	reference, warren := connect(t, "REFERENCE_KUBECONFIG"), connect(t, "KUBECONFIG")
	compared := 0
	for _, apiVersion := range []string{"v1", "apps/v1", "batch/v1", "autoscaling/v2", "policy/v1", "networking.k8s.io/v1", "discovery.k8s.io/v1", "storage.k8s.io/v1", "scheduling.k8s.io/v1"} {
		own := schemasOf(warren, apiVersion)
		for name, schema := range schemasOf(reference, apiVersion) {
			for field, expected := range schema.Properties {
				actual, found := own[name].Properties[field]
				if !found || !strings.HasPrefix(name, "io.k8s.api.") {
					continue
				}
				for _, keyword := range []string{"list-map-keys", "patch-strategy", "patch-merge-key"} {
					if keyword = "x-kubernetes-" + keyword; !reflect.DeepEqual(actual[keyword], expected[keyword]) {
						t.Errorf("%s.%s: %s is %v, and not %v", name, field, keyword, actual[keyword], expected[keyword])
					}
				}
				compared++
			}
		}
	}
	if compared < 1000 {
		t.Errorf("only %d fields were compared", compared)
	}
}
