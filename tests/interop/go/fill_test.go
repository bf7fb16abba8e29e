package interop

import (
	"fmt"
	"math/rand"
	"reflect"
	"time"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"
)

// filler makes random values that both JSON and protobuf can express.
type filler struct {
	*randfill.Filler
	random *rand.Rand
}

func newFiller(seed int64) filler {
	moment := func(c randfill.Continue) time.Time { return time.Unix(1+c.Int63n(1<<32), 1000*c.Int63n(1e6)) }
	schema := func(c randfill.Continue) apiextensions.JSONSchemaProps {
		return apiextensions.JSONSchemaProps{Type: "string", Description: c.String(0)}
	}
	values := randfill.NewWithSeed(seed).NilChance(0.3).NumElements(1, 2).Funcs(
		// Half are valid names, so that more objects are accepted.
		func(text *string, c randfill.Continue) {
			if *text = c.String(0); c.Bool() {
				*text = fmt.Sprintf("n%d", c.Intn(1000))
			}
		},
		func(*metav1.TypeMeta, randfill.Continue) {},
		func(t *metav1.Time, c randfill.Continue) { t.Time = moment(c).Truncate(time.Second) },
		func(t *metav1.MicroTime, c randfill.Continue) { t.Time = moment(c) },
		func(fields *metav1.FieldsV1, _ randfill.Continue) { _ = fields.UnmarshalJSON([]byte(`{"f:data":{}}`)) },
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewMilliQuantity(500*c.Int63n(1e4), resource.DecimalSI)
		},
		func(j *apiextensions.JSON, c randfill.Continue) { j.Raw = fmt.Appendf(nil, `{"n":[%d]}`, c.Int63()) },
		// Schemas nest without end, and their unions may have only one member set.
		func(s *apiextensions.JSONSchemaProps, c randfill.Continue) { *s = schema(c) },
		func(s *apiextensions.JSONSchemaPropsOrArray, c randfill.Continue) { s.Schema = new(schema(c)) },
		func(s *apiextensions.JSONSchemaPropsOrStringArray, c randfill.Continue) { s.Schema = new(schema(c)) },
		func(s *apiextensions.JSONSchemaPropsOrBool, c randfill.Continue) { s.Allows = c.Bool() },
	)
	return filler{values, rand.New(rand.NewSource(seed))}
}

// scatter fills each field below value with the given chance, and leaves the rest.
func (f filler) scatter(value reflect.Value, chance float64) {
	switch value.Kind() {
	case reflect.Pointer:
		f.scatter(value.Elem(), chance)
	case reflect.Slice:
		for i := range value.Len() {
			f.scatter(value.Index(i), chance)
		}
	case reflect.Struct:
		for info, field := range value.Fields() {
			if !info.IsExported() || info.Name == "TypeMeta" || info.Type == reflect.TypeFor[time.Time]() {
				continue
			}
			if f.random.Float64() < chance {
				f.Fill(field.Addr().Interface())
			} else {
				f.scatter(field, chance)
			}
		}
	}
}
