/* The functions of <wick/nn.h>. */
#include <wick/nn.h>

#include "api/value.h"
#include "nn/module.h"

wk_value wk_module_state(wk_module module)
{
    Call call;
    library_enter(&call, "module_state");
    const Module *taken = take_object(module.bits, &module_type, "module");
    return (wk_value){leave_with(&call, failed() ? NULL : module_state(taken))};
}

wk_status wk_module_load_state(wk_module module, wk_value state)
{
    Call call;
    library_enter(&call, "module_load_state");
    const Module *taken = take_object(module.bits, &module_type, "module");
    const Value *dict = take_dict(state, "state");
    if (!failed())
        module_load_state(taken, dict);
    return leave(&call);
}
