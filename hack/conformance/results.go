package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// results has each test's failure by its name. It is empty for a test that has passed.
type results map[string]string

// ginkgoReport is the part of Ginkgo's JSON report that matters here.
type ginkgoReport struct {
	SpecReports []struct {
		ContainerHierarchyTexts           []string
		LeafNodeType, LeafNodeText, State string
		Failure                           struct{ Message string }
	}
}

func (r results) add(report ginkgoReport) error {
	for _, spec := range report.SpecReports {
		name := strings.Join(append(spec.ContainerHierarchyTexts, spec.LeafNodeText), " ")
		failure := fmt.Sprintf("%.300s", strings.Join(strings.Fields(spec.Failure.Message), " "))
		switch {
		case spec.LeafNodeType != "It" && spec.State == "failed":
			return fmt.Errorf("the suite's %s has failed: %s", spec.LeafNodeType, failure)
		// One that skips itself says why, and has not passed.
		case spec.LeafNodeType != "It" || spec.State == "skipped" && failure == "" || spec.State == "pending":
		case spec.State == "passed":
			r[name] = ""
		default:
			r[name] = cmp.Or(failure, spec.State)
		}
	}
	return nil
}

func (r results) passed() (count int) {
	for _, failure := range r {
		if failure == "" {
			count++
		}
	}
	return count
}

func resultsFile(place string) string { return filepath.Join(resultsDir, place+".json") }

// summarise holds each tenant to the host's last results. Without any, every test that has run in it must pass.
func summarise(out io.Writer, places []string) (problem error) {
	onHost := results{}
	if err := readJSON(resultsFile(hostPlace), &onHost); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, place := range places {
		var own results
		if err := readJSON(resultsFile(place), &own); err != nil {
			return err
		}
		fmt.Fprintf(out, "%s: %d of the %d tests that have run pass.\n", place, own.passed(), len(own))
		control := maps.Clone(onHost)
		if len(onHost) == 0 {
			for name := range own {
				control[name] = ""
			}
		}
		switch place {
		case tenantPlace:
			problem = errors.Join(problem, compare(out, control, own, isException))
		case dedicatedPlace:
			problem = errors.Join(problem, compare(out, control, own, func(string) bool { return false }))
		}
	}
	return problem
}

// compare fails if a test that passes on the host has not passed in the tenant, and is no exception.
func compare(out io.Writer, onHost, inTenant results, isException func(string) bool) error {
	var failed, excepted int
	for _, name := range slices.Sorted(maps.Keys(onHost)) {
		failure, ran := inTenant[name]
		switch {
		case isException(name):
			excepted++
		case onHost[name] != "":
			fmt.Fprintf(out, "FAILS ON THE HOST %s\n    %s\n", name, onHost[name])
		case !ran || failure != "":
			failed++
			fmt.Fprintf(out, "FAILS ONLY IN THE TENANT %s\n    %s\n", name, cmp.Or(failure, "it did not run"))
		}
	}
	if excepted > 0 {
		fmt.Fprintf(out, "%d tests are left out for isolation.\n", excepted)
	}
	switch {
	case onHost.passed() == 0:
		return errors.New("no test has passed on the host, so there is nothing to compare")
	case failed > 0:
		return fmt.Errorf("%d tests fail only in the tenant", failed)
	}
	return nil
}
