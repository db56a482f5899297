package main

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"
)

// franzSchemas prints what each call of franz-go's registry client gives, with no id, since those are shared.
func franzSchemas(args []string) {
	client := must(sr.NewClient(sr.URLs(args[0]), sr.BasicAuth(login, token)))
	record := func(name, field string) string {
		return fmt.Sprintf(`{"type":"record","name":"%s","fields":[{"name":"%s","type":%s}]}`, name, args[1], field)
	}
	// The client sends a context's parameters with every call, whatever the route.
	normalizing := sr.WithParams(background, sr.Normalize)
	money := must(client.CreateSchema(normalizing, "common/money.avsc", sr.Schema{Schema: record("Money", `"long"`)}))
	order := sr.Schema{
		Schema:     record("Order", `"Money"`),
		References: []sr.SchemaReference{{Name: "Money", Subject: money.Subject, Version: money.Version}},
	}
	made := must(client.CreateSchema(background, "orders-value", order))
	fmt.Println(made.Subject, made.Version, made.References)
	fmt.Println(must(client.SchemaByID(background, made.ID)).References)
	fmt.Println(must(client.SchemaVersionsByID(background, money.ID)))
	fmt.Println(must(client.LookupSchema(background, "orders-value", order)).ID == made.ID)
	fmt.Println(must(client.SchemaTextByVersion(background, money.Subject, -1)))
	for _, referrer := range must(client.SchemaReferences(background, money.Subject, 1)) {
		fmt.Println(referrer.Subject, referrer.Version)
	}
	fmt.Println(must(client.Subjects(background)))
	check(client.SetCompatibility(background, sr.SetCompatibility{Level: sr.CompatFull}, money.Subject)[0].Err)
	fmt.Println(client.Compatibility(background, money.Subject)[0].Level)
	changed := sr.Schema{Schema: record("Money", `"string"`)}
	fmt.Println(must(client.CheckCompatibility(background, money.Subject, -1, changed)).Is)
	_, err := client.CreateSchema(background, money.Subject, changed)
	fmt.Println(err.(*sr.ResponseError).StatusCode)
	for _, subject := range []string{"orders-value", money.Subject} {
		fmt.Println(must(client.DeleteSubject(background, subject, sr.SoftDelete)))
		fmt.Println(must(client.DeleteSubject(background, subject, sr.HardDelete)))
	}
}
