"""The forms that lines are drawn from.

A form is an expression or a statement. `<a|b>` is a choice, and `{...}` an expression over the
holes of draw.py, of which `x` is the main operand. `name?` is a method, or half the time its
in-place form. In several steps with `;` between them, `{last}` is the result of the step before.
A prefix such as `f23:` asks that `x` be floating point (f), integer (i) or of any dtype, and have
one of these numbers of dimensions.
"""

VIEWS = """
{x}[{basic_key}]
{x}[{basic_key}]
{x}.<view|reshape>({reshaped})
{x}.<view_as|reshape_as>({of(*reshaped)})
{x}.<flatten()|ravel()|contiguous()|clone()|detach()|squeeze()|T|t()>
234: {x}.mT
i: {x}.view(torch.<uint8|int16|int32|int64>)
{x}.flatten({d}, {d2})
1234: {x}.unflatten({d}, {factors(n)})
{x}.<squeeze|unsqueeze>({d})
{x}.permute({order})
{x}.<transpose|movedim>({d}, {d2})
{x}.<expand|broadcast_to>({expanded})
{x}.expand_as({of(*expanded)})
torch.<atleast_1d|atleast_2d>({x})
torch.broadcast_tensors({x}, {y})
1: torch.meshgrid({x}, {of(m)}, indexing='<ij|xy>')
1234: {x}.narrow({d}, {k}, {between(0, n - k)})
1234: {x}.select({d}, {i})
234: {x}.diagonal({whole}, {d}, {d2})
1234: {x}.unfold({d}, {between(1, n)}, <1|2|3>)
1234: {x}.<split|chunk|tensor_split>({between(n // 3 + 1, 3)}, {d})
1234: {x}.split({[k, n - k]}, {d})
1234: {x}.tensor_split({[k]}, {d})
1234: {x}.narrow({d}, 0, {min(n, 3)}); {last}.unbind({d})
12: {x}.clone(memory_format=torch.contiguous_format); {last}.as_strided({strided})
"""

WRITES = """
{x}[{basic_key}] = <{number}|{of(*selected(basic_key))}|{fitting(selected(basic_key))}>
{x}[{key}] = <{number}|{of(*selected(key))}|{fitting(selected(key))}>
{x}[{basic_key}] <+=|-=|*=> <{number}|{fitting(selected(basic_key))}>
{x}[{key}] <+=|*=> <{number}|{fitting(selected(key))}>
{x}[{basic_key}]; {last}.<mul_|add_>({number})
1234: {x}.narrow({d}, {k}, {n - k}); {last}.<sin_()|tanh_()|zero_()|neg_()|relu_()>
234: {x}.transpose({d}, {d2}); {last}.<mul_|sub_|copy_>({of(*shape_of(last))})
{x}.<add_|sub_|mul_|copy_>({into})
{x}.<zero_()|fill_({number})|fill_({of()})>
{x}.<clone|squeeze>(); {last}.<squeeze_({d})|unsqueeze_({d})|transpose_({d}, {d2})|t_()>
{x}.detach_()
2: {x}.fill_diagonal_({number})
"""

ELEMENTWISE = """
{x}.<neg|square|abs|sign|floor|ceil|trunc|round|frac|relu|sigmoid|tanh>?()
{x}.<exp|exp2|expm1|erf|erfc|sin|cos|tan|atan|sinh|cosh|nan_to_num>?()
{positive}.<log|log2|log10|log1p|sqrt|rsqrt|reciprocal>?()
{unit}.<asin|acos|atanh|erfinv|logit>?()
{x}.<isnan|isinf|isfinite|logical_not>()
i: {x}.bitwise_not?()
f: F.<relu|leaky_relu|elu|selu|celu|silu|mish|hardtanh|relu6|hardswish>({x}, inplace={flag})
f: F.<gelu|softplus|logsigmoid|softsign|tanhshrink|hardshrink|softshrink|hardsigmoid>({x})
f: F.gelu({x}, approximate='tanh')
f: F.threshold({x}, {number}, {number2}, inplace={flag})
f234: {x}.masked_fill({x} == 0, 0.25); F.prelu({last}, {of(pick(1, shape[1]))})
f1234: F.glu({x}, {d})
{x} <+|-|*> <{y}|{y}|{number}>
{number} <+|-|*> {x}
{x} </|//|%> <{divisor}|2|0.5|-3>
{x}.<eq|ne|lt|le|gt|ge>(<{y}|{abs(number)}>)
{x}.<eq_|lt_|ge_|logical_and_|logical_xor_>({into})
{x}.<add|sub>?({into}, alpha={whole})
torch.rsub({x}, {y}, alpha={whole})
{x}.div?({divisor}, rounding_mode=<None|'trunc'|'floor'>)
{x}.<fmod|remainder|floor_divide>?(<{divisor}|3>)
{x}.pow?(<0|1|2|3>)
{positive}.pow?(<{number}|{same}>)
2 ** {x}
{x}.<maximum|minimum|logical_and|logical_or|logical_xor|isclose>({y})
f: {x}.logaddexp({y})
f: {x}.<atan2|xlogy>?({positive})
i: {x}.<bitwise_and|bitwise_or|bitwise_xor>?(<{same}|{y}|{whole}>)
i: {x}.<bitwise_left_shift|bitwise_right_shift>?({between(0, 3)})
{x}.addcmul?({same}, {fitting(shape)}, value={whole})
f: {x}.addcdiv?({same}, {positive}, value={number})
f: {x}.lerp?({same}, <{number}|{fitting(shape)}>)
{x}.clamp?(<{number}|None>, {number2})
{x}.clamp?({into}, <{into2}|None>)
{x}.<clamp_min|clamp_max>?(<{number}|{into}>)
torch.where({mask(*shape)}, {x}, <{y}|{number}>)
{x}.masked_fill?({mask(*shape[-1:])}, <{number}|{of()}>)
{x}.to({dtype})
{x}.to({dtype}, copy=True)
torch.<zeros_like|ones_like>({x})
torch.full_like({x}, {whole})
{x}.<new_zeros|new_ones>({shape})
torch.<linspace|logspace>({number}, {number2}, {m}, device=device)
torch.eye({m}, {m2}, device=device)
{x}.new_full({shape}, {whole})
"""

REDUCTIONS = """
{x}.<sum|nansum|amax|amin|all|any>({dims}, {flag})
f: {x}.<mean|nanmean|logsumexp>({dims}, {flag})
{x}.<sum|prod|max|min|argmax|argmin|count_nonzero|all|any>()
{x}.<prod|max|min|argmax|argmin>({d}, {flag})
{x}.sum({d}, dtype={dtype})
{x}.aminmax(dim={d})
1234: {x}.sum_to_size({shape_of(fitting(shape))})
f1234: torch.<var|std|var_mean|std_mean>({x}, {dims}, correction=<0|1>, keepdim={flag})
f: {x}.norm(<1|2|3|float('inf')>, {d}, {flag})
f: torch.linalg.vector_norm({x}, <0|1|2|-float('inf')>, {dims})
f2: torch.linalg.norm({x}, <None|1|'fro'>)
f: {x}.dist({same})
f1234: F.normalize({x}, dim={d})
f1234: F.cosine_similarity({x}, {same}, {d})
f1234: F.pairwise_distance({x}, {same})
f: {x}.<softmax|log_softmax>({d})
f: F.softmin({x}, {d})
{x}.<cumsum|cumprod>?({d})
{x}.<cummax|cummin>({d})
1234: {x}.diff(<1|2>, {d})
{x}.<sort|argsort>(dim={d}, descending={flag}, stable=True)
1234: {untied}.topk({k}, {d}, {flag})
1234: {untied}.kthvalue({between(1, n)}, {d})
{untied}.median(<|{d}>)
f: {untied}.quantile(<0.25|0.5|1.0>, {d}, interpolation='<linear|lower|higher|midpoint>')
2: {x}.trace()
"""

INDEXING = """
{x}[{key}]
1234: {x}.<gather({d}, {elements})|take_along_dim({elements}, {d})>
{x}.take({positions(numel, m)})
1234: {x}.index_select({d}, {positions(n, m)})
1234: {x}.<scatter|scatter_add>?({d}, {elements}, {of(*shape_of(elements))})
1234: {x}.scatter?({d}, {elements}, {number})
1234: {x}.scatter_reduce?({d}, {elements}, {of(*shape_of(elements))}, {combination})
1234: {x}.<index_add|index_copy>?({d}, {positions(n, m)}, {of(*resized)})
1234: {x}.index_fill?({d}, {positions(n, m)}, <{number}|{of()}>)
1234: {x}.index_put?(({positions(shape[0], m)},), {of(m, *shape[1:])}, {flag})
f2: F.embedding({positions(shape[0], m, 2)}, {x}, <None|0>)
F.one_hot({positions(m, 3)}, {m})
1234: torch.cat([{x}, {of(*resized)}, <{x}|{same}>], {d})
torch.<stack|hstack|vstack>([{x}, {same}])
{x}.flip({dims})
{x}.roll({whole}, {d})
234: {x}.rot90({whole}, ({d}, {d2}))
012: {x}.<repeat|tile>({between(1, 2)}, 2)
{x}.repeat_interleave(2, {d})
234: {x}.<tril|triu>?({whole})
12: {x}.<diag|diag_embed>({whole})
1234: F.pad({x}, ({whole}, {between(0, 2)}), value={abs(whole)})
f3: F.pad({x}, (1, {between(0, 2)}), '<reflect|replicate|circular>')
4: F.pixel_unshuffle({x}, 2); F.pixel_shuffle({last}, 2)
1: {x}.sort(stable=True).values; torch.searchsorted({last}, {of(m)}, right={flag})
1: {x}.sort(stable=True).values; torch.bucketize({of(m, 2)}, {last}, right={flag})
torch.isin({x}, {of(m)})
"""

PRODUCTS = """
1234: {x} @ {of(shape[-1], *pick((), (m,)))}
234: {of(*pick((), (m,), (1, m)), shape[-2])} @ {x}
f1234: F.linear({x}, {of(m, shape[-1])}, <None|{of(m)}>)
2: {x}.<mm({of(shape[1], m)})|mv({of(shape[1])})>
3: {x}.bmm({of(shape[0], shape[2], m)})
1: {x}.<dot({same})|outer({of(m)})>
2: {x}.addmm?({of(shape[0], m)}, {of(m, shape[1])}, beta={whole}, alpha={whole2})
3: {x}.baddbmm?({of(*shape[:2], m)}, {of(shape[0], m, shape[2])}, beta={whole})
1: {x}.addmv?({of(n, m)}, {of(m)}, alpha={whole})
123: {x}.inner({of(m, shape[-1])})
123: torch.tensordot({x}, {of(shape[-1], m)}, 1)
f2: F.bilinear({x}, {of(shape[0], m)}, {of(2, shape[1], m)}, {of(2)})
f2: torch.einsum('ij,jk-><ik|kji|>', {x}, {of(shape[1], m)})
f3: torch.einsum('bij,b<i|k>j-><b|j|ji>', {x}, {same})
12: {x}.clone().kron({of(2, 2)}.clone())
1: {of(n, 3)}.cross({of(n, 3)}, 1)
f23: torch.cdist({x}, {of(m, shape[-1])}, <1.0|2.0>)
"""

LAYERS = """
f3: F.conv1d({x}, {of(m, shape[1], 2)}, <None|{of(m)}>, <1|2>, <0|1>, <1|2>)
f4: F.conv2d({x}, {of(m, shape[1], 3, 3)}, <None|{of(m)}>, <1|2>, <1|(1, 2)>)
f4: F.conv2d({x}, {of(shape[1], 1, 2, 3)}, padding='same', groups={shape[1]})
f3: F.conv_transpose1d({x}, {of(shape[1], m, 3)}, None, <1|2>, <0|1>)
f4: F.conv_transpose2d({x}, {of(shape[1], m, 2, 3)}, {of(m)}, <1|2>)
f23: F.<max_pool1d|avg_pool1d>({x}, <2|3>, <1|2>, <0|1>, ceil_mode={flag})
f34: F.<max_pool2d|avg_pool2d>({x}, <2|(3, 2)>, <1|2>, <0|1>, ceil_mode={flag})
f23: F.<adaptive_max_pool1d|adaptive_avg_pool1d>({x}, {m})
f34: F.<adaptive_max_pool2d|adaptive_avg_pool2d>({x}, ({m}, <1|2>))
f45: F.conv3d({x}, {of(m, shape[-4], 2, 1, 3)}, {of(m)}, <1|(2, 1, 2)>, <1|(0, 0, 2)>, <1|2>)
f45: F.conv3d({x}, {of(shape[-4], 1, 2, 3, 1)}, None, 1, 'same', <1|2>, {shape[-4]})
f45: F.conv_transpose3d({x}, {of(shape[-4], 2, 3, 1, 2)}, <None|{of(2)}>, 2, <0|(1, 0, 1)>, <0|1>)
f45: F.conv_transpose3d({x}, {of(shape[-4], 2, 2, 1, 2)}, groups={shape[-4]}, dilation=<1|2>)
f45: F.max_pool3d({x}, <2|(3, 2, 2)>, <1|2>, <0|1>, ceil_mode={flag}, return_indices={flag2})
f45: F.avg_pool3d({x}, (2, 1, 2), <1|2>, <0|(1, 0, 1)>, {flag}, {flag2}, <None|3>)
f45: F.<adaptive_max_pool3d|adaptive_avg_pool3d>({x}, (<2|3>, <1|None>, 2))
f34: F.unfold({x}, 2, padding=1); F.fold({last}, {shape[-2:]}, 2, padding=1)
f4: F.interpolate({x}, ({m}, 3), mode='<nearest|bilinear|bicubic|area>')
f3: F.interpolate({x}, scale_factor=2, mode='linear', align_corners={flag})
f234: F.batch_norm({x}, {statistics}, {of(shape[1])}, {of(shape[1])}, {flag})
f34: F.instance_norm({x})
f234: F.group_norm({x}, {pick(1, shape[1])}, {of(shape[1])}, {of(shape[1])})
f1234: F.<layer_norm|rms_norm>({x}, {shape[-1:]}, <None|{of(shape[-1])}>, eps=0.125)
f34: F.scaled_dot_product_attention({x}, {same}, {same2}, is_causal={flag})
f2: torch.<gru_cell|rnn_tanh_cell|rnn_relu_cell>({x}, {of(shape[0], m)}, {cell_weights})
f3: torch.<gru|rnn_tanh|rnn_relu>({x}, {of(1, shape[1], m)}, [{cell_weights}], {one_layer})
f2: torch.lstm_cell({x}, [{of(shape[0], m)}] * 2, {cell_weights})
f12: torch.nn.utils.rnn.pad_sequence([{x}, {of(m, *shape[1:])}], {flag}, 0.5)
f3: torch.lstm({x}, [{of(1, shape[1], m)}] * 2, [{cell_weights}], {one_layer})
f: F.<mse_loss|l1_loss|huber_loss|smooth_l1_loss>({x}, {same}, reduction={reduction})
f: F.<binary_cross_entropy_with_logits|poisson_nll_loss>({x}, {unit}, reduction={reduction})
f: F.binary_cross_entropy({unit}, {unit2}, reduction={reduction})
f: F.kl_div({x}, {unit}, reduction='<none|sum>')
f: F.gaussian_nll_loss({x}, {same}, {positive}, reduction={reduction})
f23: F.<cross_entropy|nll_loss>({x}, {labels}, reduction={reduction}, ignore_index=<-100|1>)
f2: F.cross_entropy({x}, <{labels}|{unit}>, label_smoothing=<0.0|0.25>)
f1: F.margin_ranking_loss({x}, {same}, torch.ones_like({x}), 0.5)
f2: F.cosine_embedding_loss({x}, {same}, -torch.ones_like({x})[:, 0])
f2: F.triplet_margin_loss({x}, {same}, {same2}, swap={flag})
"""

# What a replay fuses, with the uses and writes that must keep it from doing so.
NEIGHBOURS = """
f23: F.linear({x}, {square}, {of(shape[-1])}); F.<relu|gelu|tanh|sigmoid>({last})
f2: {x} @ {square}; {last} + <{same}|{of(shape[1])}>; {last}.<relu|relu_|tanh>()
f2: {x} @ {square}; {last}.relu() + {last} * {same}
f2: {x}.detach().clone(); {last} @ {square}.detach(); {before}.mul_(3); {last}.sigmoid()
f2: {same}.clone(); {x} @ {square}; {before}.add_(1); {last} + {before}
f2: {square} @ {x}.t(); {last}.t(); {last}.tanh()
f2: {x} @ {square}; {last}[:1]; {last} * {same}
f234: F.batch_norm({x}, {statistics}, training=True); {last}.<relu|relu_>()
f34: F.instance_norm({x}); {last}.relu(); F.max_pool2d({last}, <1|2>)
f1234: torch.arange({shape[-1]}, device=device); {x} + {last}
f: torch.tensor([0.5], device=device); {last}.add_({x}.detach().mean()); {x} + {last}
"""

# Each gradient is added to zeros that follow its input, because neither library says what memory
# a gradient shares, or whether one that happens to be constant has a history.
GRADIENTS = """
{tracked}.backward({weights}, retain_graph=<True|True|False>)
{tracked}.sum().backward(retain_graph=True)
torch.autograd.backward([{tracked}, {tracked2}.sum()], [{weights}, None], retain_graph=True)
{tracked}.backward({weights}, retain_graph=True, inputs=[{leaf}])
0 * {source} + {gradient(False)}
0 * {source} + {gradient(True)}; {last}.square().sum().backward(retain_graph=True)
0 * {source} + {gradient(True)}; {last}.backward({like(last)}, retain_graph=True)
{inner}.retain_grad()
{leaf}.grad = None
f: {x}.detach(); {last}.requires_grad_()
"""

# These read a tensor's values, so they cannot be captured.
READING = """
{x}[{mask(*shape[: between(1, 2)])}]
{x}[{mask(*shape)}] <=|*=> {number}
{x}.masked_select({mask(*shape[-1:])})
{x}.masked_scatter?({mask(*shape)}, {of(numel)})
1234: {x}[{positions(shape[0])}]< *= 2|>
{x}.nonzero()
torch.<tril_indices|triu_indices>({m}, {m2}, {whole}, device=device)
{x}.detach().<unique|unique_consecutive>(return_inverse=True, return_counts=True)
{positions(m, 5)}.bincount()
1234: {x}.repeat_interleave({positions(3, n)}, {d})
"""

# PyTorch draws other numbers, so these are only replayed.
RANDOM = """
f: F.dropout({x}, 0.25, inplace={flag})
f4: F.<dropout2d|dropout3d>({x})
torch.<rand|randn>({shape}, device=device)
f: torch.<rand_like|randn_like>({x})
f: {x}.<uniform_|normal_|exponential_|bernoulli_>()
torch.<randperm({m}, device=device)|randint_like({x}, 2)>
"""


def forms(*groups):
    return [group.strip().splitlines() for group in groups]


_COMMON = [VIEWS, VIEWS, WRITES, WRITES, ELEMENTWISE, ELEMENTWISE, ELEMENTWISE, REDUCTIONS]
_COMMON += [INDEXING, PRODUCTS, LAYERS, NEIGHBOURS]
EAGER = forms(*_COMMON, READING)
CAPTURED = forms(*_COMMON, NEIGHBOURS, NEIGHBOURS, RANDOM)
(DIFFERENTIATING,) = forms(GRADIENTS)
