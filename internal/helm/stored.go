// Package helm installs, upgrades and removes Helm releases in a Job, and lets the manager read what
// Helm has stored.
package helm

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"strconv"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/tenant"
)

const (
	// FieldManager is the one that the helm command uses, so that it, the Job and the manager never conflict.
	FieldManager = "helm"
	// AddonLabel holds the addon's name on each revision of its release.
	AddonLabel = tenant.Domain + "/addon"
	// The cluster's admin can write the release, and must not be able to fill the manager's memory.
	maxReleaseBytes = 64 << 20

	nameAnnotation, namespaceAnnotation = "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"
)

// Release names a Helm release.
type Release struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// ValidName reports whether Helm accepts a release name.
func ValidName(name string) bool { return chartutil.ValidateReleaseName(name) == nil }

// Stored is the part of a release's revision that the manager reads.
type Stored struct {
	Labels   map[string]string `json:"-"`
	Manifest string            `json:"manifest"`
	Info     struct {
		Status      string `json:"status"`
		Description string `json:"description"`
	} `json:"info"`
}

// Fulfils reports whether a revision is deployed, and came from this task. An upgrade by hand would
// inherit a label, but not the description.
func (s *Stored) Fulfils(task Task) bool {
	return s != nil && s.Info.Status == "deployed" && s.Info.Description == task.description()
}

// Latest returns a release's newest revision, or nil if it has none.
func Latest(ctx context.Context, cluster client.Client, release Release) (*Stored, error) {
	revisions := metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
	ofRelease := client.MatchingLabels{"owner": "helm", "name": release.Name}
	err := cluster.List(ctx, &revisions, client.InNamespace(release.Namespace), ofRelease)
	newest, name := 0, ""
	for _, revision := range revisions.Items {
		if number, _ := strconv.Atoi(revision.Labels["version"]); number > newest {
			newest, name = number, revision.Name
		}
	}
	if err != nil || name == "" {
		return nil, err
	}
	var secret corev1.Secret
	if err := cluster.Get(ctx, client.ObjectKey{Namespace: release.Namespace, Name: name}, &secret); err != nil {
		return nil, err
	}
	stored := &Stored{Labels: secret.Labels}
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(secret.Data["release"])))
	if err != nil || json.NewDecoder(io.LimitReader(unzipped, maxReleaseBytes)).Decode(stored) != nil {
		return nil, fmt.Errorf("the release's Secret %s/%s is damaged or larger than %d MiB unpacked; delete it",
			release.Namespace, name, maxReleaseBytes>>20)
	}
	return stored, nil
}

// IsFromChart reports whether an object is, or has been, part of a release.
func IsFromChart(object metav1.Object) bool { return object.GetAnnotations()[nameAnnotation] != "" }

// Mark adds what Helm adds to each object of a release, and leaves out of the stored manifest.
func Mark(object metav1.Object, release Release) {
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{"app.kubernetes.io/managed-by": "Helm"}))
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{
		nameAnnotation: release.Name, namespaceAnnotation: release.Namespace,
	}))
}
