package interop

import (
	"hash/fnv"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Each of these is wrong, or at a limit, for some field.
var (
	oddWords   = []string{"", "web", "Web", "a b", "-a", "a.b", "a/b", "/a", "../a", "..a", "*", "80", "127.0.0.1", "::1", "2001:db8::1", strings.Repeat("a", 64)}
	oddNumbers = []int64{-1, 0, 1, 2, 3, 30, 101, 512, 65536, 100001, 1<<31 - 1}
	oddAmounts = []string{"-1", "0", "1m", "500m", "1", "3", "1Mi", "3Mi", "1Gi", "3Gi"}
	oddCounts  = []string{"0%", "50%", "101%", "5", "http", "not--a-port"}
)

// vocabulary has what random changes choose from. Wholly random values would fail the first rule of every field.
type vocabulary struct {
	// The words that each field, or map's key, has in a valid object or in the reference's schema.
	words map[string][]string
	// The structs of valid objects.
	parts map[reflect.Type][]reflect.Value
	// Says whether a field of a type is left alone.
	skips func(owner reflect.Type, field string) bool
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

func (v *vocabulary) addWord(field, word string) {
	if !slices.Contains(v.words[field], word) {
		v.words[field] = append(v.words[field], word)
	}
}

// learn notes the words and parts of a valid value.
func (v *vocabulary) learn(value reflect.Value, field string) {
	v.walk(value, field, "", func(value reflect.Value, field, _ string) bool {
		switch value.Kind() {
		case reflect.String:
			v.addWord(field, value.String())
		case reflect.Struct:
			v.parts[value.Type()] = append(v.parts[value.Type()], value)
		case reflect.Map:
			for key, entry := range value.Seq2() {
				v.addWord(field+" key", key.String())
				if entry.Kind() == reflect.String {
					v.addWord(field, entry.String())
				}
			}
		}
		return true
	})
}

func isLeaf(kind reflect.Type) bool {
	return slices.Contains([]reflect.Type{
		reflect.TypeFor[resource.Quantity](), reflect.TypeFor[intstr.IntOrString](),
		reflect.TypeFor[metav1.Time](), reflect.TypeFor[runtime.RawExtension](),
	}, kind)
}

// walk visits a value and, if visit says so, all that is in it.
func (v *vocabulary) walk(value reflect.Value, field, path string, visit func(value reflect.Value, field, path string) bool) {
	if !visit(value, field, path) || isLeaf(value.Type()) {
		return
	}
	switch value.Kind() {
	case reflect.Pointer:
		if !value.IsNil() {
			v.walk(value.Elem(), field, path+"*", visit)
		}
	case reflect.Slice:
		for i := range value.Len() {
			v.walk(value.Index(i), field, path+"."+strconv.Itoa(i), visit)
		}
	case reflect.Struct:
		for info, inner := range value.Fields() {
			if info.Name != "TypeMeta" && !v.skips(value.Type(), jsonName(info)) {
				v.walk(inner, jsonName(info), path+"."+info.Name, visit)
			}
		}
	}
}

// mutate changes each place that isWanted picks, with this chance. What happens at a place follows from the seed
// and its path alone, so two objects that are nearly the same get the same changes.
func (v *vocabulary) mutate(object runtime.Object, seed uint64, chance float64, isWanted func(path string) bool) {
	v.walk(reflect.ValueOf(object).Elem(), "", "", func(value reflect.Value, field, path string) bool {
		hash := fnv.New64a()
		hash.Write([]byte(path))
		random := rand.New(rand.NewPCG(seed, hash.Sum64()))
		// A whole part is replaced less often than a field, since that hides all else in it.
		if !isWanted(path) || random.Float64() > chance || (value.Kind() == reflect.Struct && !isLeaf(value.Type()) && random.IntN(4) > 0) {
			return true
		}
		if !value.IsZero() && random.IntN(4) == 0 {
			value.SetZero()
		} else {
			v.fill(value, field, random, 4)
		}
		return false
	})
}

// places counts what mutate can change.
func (v *vocabulary) places(object runtime.Object, isWanted func(path string) bool) (count int) {
	v.walk(reflect.ValueOf(object).Elem(), "", "", func(_ reflect.Value, _, path string) bool {
		if isWanted(path) {
			count++
		}
		return true
	})
	return count
}

func pick[T any](random *rand.Rand, among []T) T { return among[random.IntN(len(among))] }

func (v *vocabulary) word(field string, random *rand.Rand) string {
	if known := v.words[field]; len(known) > 0 && random.IntN(4) > 0 {
		return pick(random, known)
	}
	return pick(random, oddWords)
}

func (v *vocabulary) fill(value reflect.Value, field string, random *rand.Rand, depth int) {
	switch target := value.Addr().Interface().(type) {
	case *resource.Quantity:
		*target = resource.MustParse(pick(random, oddAmounts))
		return
	case *intstr.IntOrString:
		if *target = intstr.FromInt32(int32(pick(random, oddNumbers))); random.IntN(2) == 0 {
			*target = intstr.FromString(pick(random, oddCounts))
		}
		return
	case *metav1.Time:
		*target = metav1.Date(2018+random.IntN(2), 6, 1, 0, 0, 0, 0, time.UTC)
		return
	case *runtime.RawExtension:
		*target = runtime.RawExtension{Raw: []byte(`{"spec":` + strconv.Itoa(random.IntN(3)) + `}`)}
		return
	}
	switch value.Kind() {
	case reflect.String:
		value.SetString(v.word(field, random))
	case reflect.Bool:
		value.SetBool(random.IntN(3) > 0)
	case reflect.Int32, reflect.Int64:
		value.SetInt(pick(random, oddNumbers))
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		v.fill(value.Elem(), field, random, depth)
	case reflect.Slice:
		// What is there stays, so that the new item can collide with it.
		value.Set(reflect.Append(value.Slice3(0, value.Len(), value.Len()), reflect.Zero(value.Type().Elem())))
		v.fill(value.Index(value.Len()-1), field, random, depth)
	case reflect.Map:
		wider, entry := reflect.MakeMap(value.Type()), reflect.New(value.Type().Elem()).Elem()
		for key, old := range value.Seq2() {
			wider.SetMapIndex(key, old)
		}
		v.fill(entry, field, random, depth)
		wider.SetMapIndex(reflect.ValueOf(v.word(field+" key", random)).Convert(value.Type().Key()), entry)
		value.Set(wider)
	case reflect.Struct:
		v.fillStruct(value, random, depth)
	}
}

func (v *vocabulary) fillStruct(value reflect.Value, random *rand.Rand, depth int) {
	chance := min(0.7, 3/float64(value.NumField()))
	value.SetZero()
	if parts := v.parts[value.Type()]; len(parts) > 0 && random.IntN(4) > 0 {
		part := reflect.New(value.Type())
		part.Elem().Set(pick(random, parts))
		value.Set(part.MethodByName("DeepCopy").Call(nil)[0].Elem())
		chance /= 4
	}
	for info, inner := range value.Fields() {
		if depth > 0 && info.Name != "TypeMeta" && !v.skips(value.Type(), jsonName(info)) && random.Float64() < chance {
			v.fill(inner, jsonName(info), random, depth-1)
		}
	}
}
