# Probability distributions.

distribution_base <- new_class("torch_Distribution", NULL, list(
  has_rsample = FALSE,
  event_shape = integer(),
  sample = function(sample_shape = NULL) with_no_grad(self$rsample(sample_shape)),
  rsample = function(sample_shape = NULL) {
    refuse("unsupported", "gradients cannot flow through these draws; use `$sample`")
  },
  perplexity = function() self$entropy()$exp(),
  .extended_shape = function(sample_shape) {
    c(as.integer(unlist(sample_shape)), self$batch_shape, self$event_shape)
  }
), list(
  require = function(holds, ...) {
    if (!isFALSE(private$validate_args) && !holds$all()$item()) refuse("value", ...)
  }
), list(
  stddev = function() self$variance$sqrt()
), environment())

distribution <- function(name, ..., active) {
  new_class(name, distribution_base, list(...), NULL, active, topenv())
}

# Tensors of one shape. Numbers follow the dtype and device of the first tensor among them.
broadcast_all <- function(...) {
  model <- Find(is_tensor, list(...))
  dtype <- if (isTRUE(model$dtype$is_floating_point)) model$dtype else torch_get_default_dtype()
  torch_broadcast_tensors(lapply(list(...), function(x) {
    if (is_tensor(x)) return(x)
    make <- if (length(x) == 1 && !is.null(model)) torch_scalar_tensor else torch_tensor
    make(x, dtype, model$device)
  }))
}

clamp_probs <- function(probs) {
  eps <- torch_finfo(probs$dtype)$eps
  probs$clamp(eps, 1 - eps)
}

one_of <- function(probs, logits) {
  if (is.null(probs) == is.null(logits)) refuse("value", "give either `probs` or `logits`")
  broadcast_all(probs %||% logits)[[1]]
}

#' The normal distribution. Each distribution has `$sample(sample_shape)`, `$log_prob(value)`,
#' `$batch_shape` and `$event_shape`, and where they exist `$rsample`, `$entropy()`, `$cdf`,
#' `$icdf`, `$mean`, `$variance` and `$stddev`. Values are checked unless `validate_args` is false.
distr_normal <- distribution("torch_Normal",
  has_rsample = TRUE,
  initialize = function(loc, scale, validate_args = NULL) {
    private$validate_args <- validate_args
    list2env(structure(broadcast_all(loc, scale), names = c("loc", "scale")), self)
    self$batch_shape <- dim(self$loc)
    private$require(self$scale > 0, "`scale` must be above 0")
  },
  rsample = function(sample_shape = NULL) {
    self$loc + self$scale * torch_randn_like(self$loc$expand(self$.extended_shape(sample_shape)))
  },
  log_prob = function(value) {
    -((value - self$loc) / self$scale)^2 / 2 - self$scale$log() - log(2 * pi) / 2
  },
  cdf = function(value) torch_erfc((self$loc - value) / (self$scale * sqrt(2))) / 2,
  icdf = function(value) self$loc + self$scale * sqrt(2) * torch_erfinv(2 * value - 1),
  entropy = function() self$scale$log() + (1 + log(2 * pi)) / 2,
  active = list(mean = function() self$loc, variance = function() self$scale^2)
)

#' 1 with the chance `probs`, or with the log-odds `logits`, and otherwise 0.
distr_bernoulli <- distribution("torch_Bernoulli",
  initialize = function(probs = NULL, logits = NULL, validate_args = NULL) {
    private$validate_args <- validate_args
    given <- one_of(probs, logits)
    self$probs <- if (is.null(probs)) given$sigmoid() else given
    self$logits <- if (is.null(probs)) given else clamp_probs(given)$logit()
    self$batch_shape <- dim(given)
    private$require(self$probs >= 0 & self$probs <= 1, "the chances must lie from 0 to 1")
  },
  sample = function(sample_shape = NULL) {
    torch_bernoulli(self$probs$detach()$expand(self$.extended_shape(sample_shape)))
  },
  log_prob = function(value) {
    both <- broadcast_all(self$logits, value)
    private$require(both[[2]] == 0 | both[[2]] == 1, "a value must be 0 or 1")
    -nnf_binary_cross_entropy_with_logits(both[[1]], both[[2]], reduction = "none")
  },
  entropy = function() {
    nnf_binary_cross_entropy_with_logits(self$logits, self$probs, reduction = "none")
  },
  active = list(mean = function() self$probs, variance = function() self$probs * (1 - self$probs))
)

#' A position, from 1, in the last dimension of `probs` or `logits`, which need not be normalised.
distr_categorical <- distribution("torch_Categorical",
  initialize = function(probs = NULL, logits = NULL, validate_args = NULL) {
    private$validate_args <- validate_args
    given <- one_of(probs, logits)
    self$probs <- if (is.null(probs)) given$softmax(-1) else given / given$sum(-1, keepdim = TRUE)
    self$logits <- if (is.null(probs)) given$log_softmax(-1) else clamp_probs(self$probs)$log()
    self$batch_shape <- utils::head(dim(given), -1)
    private$require(if (is.null(probs)) self$probs >= 0 else given >= 0 & self$probs >= 0,
                    "the chances must be numbers that are not negative")
  },
  sample = function(sample_shape = NULL) {
    rows <- self$probs$detach()$reshape(c(-1, self$probs$size(-1)))
    drawn <- torch_multinomial(rows, prod(unlist(sample_shape)), replacement = TRUE)
    drawn$t()$reshape(self$.extended_shape(sample_shape))
  },
  log_prob = function(value) {
    if (!is_tensor(value)) value <- torch_tensor(value, device = self$logits$device)
    private$require(value >= 1 & value == value$long(), "a value must be a whole number from 1")
    both <- torch_broadcast_tensors(list(self$logits, value$long()$unsqueeze(-1)))
    both[[1]]$gather(-1, both[[2]]$narrow(-1, 1, 1))$squeeze(-1)
  },
  entropy = function() {
    -(self$probs * self$logits$clamp(min = torch_finfo(self$logits$dtype)$min))$sum(-1)
  },
  active = NULL
)

#' A draw from one of the components along the last batch dimension of `component_distribution`,
#' which the categorical `mixture_distribution` chooses.
distr_mixture_same_family <- distribution("torch_MixtureSameFamily",
  initialize = function(mixture_distribution, component_distribution, validate_args = NULL) {
    expect_class(mixture_distribution, "torch_Categorical", "mixture_distribution", "categorical")
    expect_class(component_distribution, "torch_Distribution", "component_distribution",
                 "a distribution")
    shape <- component_distribution$batch_shape
    count <- mixture_distribution$probs$size(-1)
    if (!identical(utils::tail(shape, 1), count)) {
      refuse("shape", "the mixture has ", count, " weights, but the components have the batch ",
             "shape [", toString(shape), "]")
    }
    self$mixture_distribution <- private$mixture <- mixture_distribution
    self$component_distribution <- private$components <- component_distribution
    self$batch_shape <- utils::head(shape, -1)
  },
  sample = function(sample_shape = NULL) {
    probs <- private$mixture$probs$expand(private$components$batch_shape)
    chosen <- distr_categorical(probs, validate_args = FALSE)$sample(sample_shape)
    private$components$sample(sample_shape)$gather(-1, chosen$unsqueeze(-1))$squeeze(-1)
  },
  log_prob = function(x) {
    torch_logsumexp(private$components$log_prob(x$unsqueeze(-1)) + private$mixture$logits, -1)
  },
  cdf = function(x) (private$mixture$probs * private$components$cdf(x$unsqueeze(-1)))$sum(-1),
  active = list(
    mean = function() (private$mixture$probs * private$components$mean)$sum(-1),
    variance = function() {
      spread <- (private$components$mean - self$mean$unsqueeze(-1))^2
      (private$mixture$probs * (private$components$variance + spread))$sum(-1)
    }
  )
)
