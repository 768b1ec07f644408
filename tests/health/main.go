// Judges each object on standard input as Flux and Argo CD would: with kstatus, and with the Lua that is given for it,
// in the interpreter that Argo CD embeds.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"

	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case nil:
		return lua.LNil
	case string:
		return lua.LString(value)
	case bool:
		return lua.LBool(value)
	case int64:
		return lua.LNumber(value)
	case float64:
		return lua.LNumber(value)
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
	}
	return table
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	var cases []struct {
		Object unstructured.Unstructured
		Script string
	}
	check(json.NewDecoder(os.Stdin).Decode(&cases))
	for _, each := range cases {
		result, err := status.Compute(&each.Object)
		check(err)
		// Argo CD opens few libraries, and not that for strings.
		state := lua.NewState(lua.Options{SkipOpenLibs: true})
		lua.OpenBase(state)
		state.SetGlobal("obj", toLua(state, each.Object.Object))
		check(state.DoString(each.Script))
		fmt.Println(result.Status, state.GetField(state.Get(-1), "status"))
	}
}
