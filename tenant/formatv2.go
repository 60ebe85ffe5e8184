package tenant

import "math"

// fromFormatV2 brings a Config of format v2 or before up to date. It had no limit on namespaces, which only the manager counted.
func fromFormatV2(config Config) Config {
	if config.Limits.Namespaces == 0 {
		config.Limits.Namespaces = math.MaxInt32
	}
	return config
}
