package admit

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// FutureEnd refuses a lifetime that is already over. A lifetime counts from the creation of an object of this kind, and its
// author most likely meant it to count from now.
func FutureEnd(path *field.Path, seconds int32, kind string, age time.Duration) field.ErrorList {
	if seconds == 0 || age < time.Duration(seconds)*time.Second {
		return nil
	}
	why := fmt.Sprintf("it counts from the %s's creation, so the end would be in the past; for that long from now, set it to %d",
		kind, int64(age.Seconds())+int64(seconds))
	return field.ErrorList{field.Invalid(path, seconds, why)}
}
