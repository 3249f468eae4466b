// All that is known of single ops. An op with no row is judged by its schema
// and the CPU alone.

#include <sstream>
#include <stdexcept>

#include "harness/core/text.h"
#include "harness/engine/op_rules.h"

namespace mpsgate::engine {
namespace {

struct Row {
  const char* ops; // exact base names; an op stands in one row only
  std::vector<Rule> rules;
  std::int64_t window_dims = 0;
};

// clang-format off
std::vector<Row> rows() { return {
  {"adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d",
   {kComputes, kGradientAddsInPlace, kAdaptiveAverage, kOwnKernels}},
  {"_adaptive_avg_pool2d _adaptive_avg_pool2d_backward _adaptive_avg_pool3d "
   "_adaptive_avg_pool3d_backward adaptive_avg_pool3d_backward",
   {kComputes, kGradientAddsInPlace, kAdaptiveAverage}},
  {"adaptive_max_pool1d",
   {kPicksInWindow, kGradientAddsInPlace, kOwnKernels}, 1},
  {"adaptive_max_pool2d", {kPicksInWindow, kGradientAddsInPlace}, 2},
  {"adaptive_max_pool3d", {kPicksInWindow, kGradientAddsInPlace}, 3},
  {"add mul sub true_divide", {kTakesNumbers}},
  {"addbmm binomial split split_copy unbind unbind_copy unsafe_split",
   {kSlowPerElement}},
  {"addmm baddbmm bmm mm", {kFastPaths}},
  {"_amp_foreach_non_finite_check_and_unscale _amp_update_scale _fused_adam "
   "_fused_adamw _weight_int4pack_mm _weight_int4pack_mm_for_cpu "
   "_weight_int4pack_mm_with_scales_and_zeros _weight_int8pack_mm",
   {kNeedsDenseOperands}},
  {"__and__ __or__ absolute arccos arccosh arcsin arcsinh arctan arctan2 "
   "arctanh complex fix hardswish isclose isreal leaky_relu negative polar "
   "special_digamma special_erf special_erfc special_erfinv special_exp2 "
   "special_expit special_expm1 special_gammaln special_i0 special_log1p "
   "special_multigammaln special_ndtr special_psi special_round special_xlogy",
   {kPointwise}},
  {"arange", {kStepCutToZero}},
  {"argsort", {kSorts, kReturnsOnlyIndices, kOwnKernels}},
  {"avg_pool1d", {kComputes, kGradientAddsInPlace, kOwnKernels}},
  {"avg_pool2d avg_pool2d_backward avg_pool3d avg_pool3d_backward",
   {kComputes, kGradientAddsInPlace}},
  {"batch_norm",
   {kComputes, kNormalisesGroups, kDividesByScale, kOwnKernels,
    kUncheckedStatistics}},
  {"_batch_norm_impl_index _batch_norm_impl_index_backward",
   {kComputes, kNormalisesGroups, kOwnKernels, kUncheckedStatistics}},
  {"_batch_norm_no_update _batch_norm_with_update _native_batch_norm_legit "
   "_native_batch_norm_legit_no_training batch_norm_backward "
   "native_batch_norm_backward",
   {kComputes, kNormalisesGroups, kUncheckedStatistics}},
  {"bernoulli", {kDrawsBits}},
  {"bilinear", {kComputes, kSlowPerElement}},
  {"binary_cross_entropy", {kUnequalTarget}},
  {"binary_cross_entropy_backward", {kKeepsEmptyOut}},
  {"binary_cross_entropy_with_logits corrcoef cosine_similarity cov "
   "cumulative_trapezoid kl_div linalg_vecdot trapezoid trapz",
   {kRoundsBetweenKernels}},
  {"bincount", {kIndexesWithSelf}},
  {"cdist", {kComputes, kSpreadsNonfinite, kOwnKernels}},
  {"_cdist_backward _cdist_forward _pdist_backward _pdist_forward",
   {kComputes, kSpreadsNonfinite}},
  {"_cholesky_solve_helper _linalg_det _linalg_slogdet _linalg_solve_ex "
   "cholesky cholesky_inverse cholesky_solve det inverse linalg_cond "
   "linalg_householder_product linalg_lu_solve linalg_matrix_exp "
   "linalg_matrix_power linalg_matrix_rank linalg_pinv linalg_slogdet "
   "linalg_solve_triangular linalg_tensorinv linalg_tensorsolve logdet "
   "lu_solve matrix_exp matrix_power orgqr ormqr pinverse slogdet "
   "triangular_solve", {kSolver}},
  {"col2im im2col slow_conv_transpose2d slow_conv_transpose3d",
   {kSlowPerImage}},
  {"combinations", {kExponential}},
  {"contiguous einsum log_softmax prelu repeat_interleave reshape softmax",
   {kOwnKernels}},
  {"conv1d conv2d conv_tbc_backward",
   {kSpreadsNonfinite, kOwnKernels, kFastPaths}},
  {"conv3d", {kSpreadsNonfinite, kOwnKernels, kFastPaths, kSlowKernel}},
  {"conv_depthwise3d", {kSpreadsNonfinite, kFastPaths, kSlowKernel}},
  {"conv_tbc convolution convolution_backward",
   {kSpreadsNonfinite, kFastPaths}},
  {"conv_transpose1d conv_transpose2d",
   {kSpreadsNonfinite, kOwnKernels, kFastPaths, kSlowPerImage}},
  {"conv_transpose3d",
   {kSpreadsNonfinite, kOwnKernels, kFastPaths, kSlowPerImage, kSlowKernel}},
  {"copy", {kCasts, kCrossesDevices}},
  {"_copy_from to type_as", {kCasts}},
  {"cosine_embedding_loss hinge_embedding_loss margin_ranking_loss",
   {kComputes, kRoundsBetweenKernels}},
  {"cross_entropy_loss",
   {kComputes, kTotalsImages, kOwnKernels, kRoundsBetweenKernels}},
  {"_ctc_loss _ctc_loss_backward _embedding_bag _embedding_bag_backward "
   "_embedding_bag_dense_backward _embedding_bag_forward_only "
   "_embedding_bag_per_sample_weights_backward _euclidean_dist "
   "_fused_rms_norm_backward _histogramdd_bin_edges _logcumsumexp _trilinear "
   "_weight_norm_interface _weight_norm_interface_backward dist "
   "embedding_renorm float_power histogram huber_loss huber_loss_backward "
   "l1_loss linalg__powsum linear_backward logsumexp mean mse_loss "
   "mse_loss_backward nanmean native_layer_norm_backward nll_loss2d_backward "
   "nll_loss2d_forward nll_loss_backward nll_loss_forward norm norm_except_dim "
   "pairwise_distance renorm smooth_l1_loss smooth_l1_loss_backward softplus "
   "softplus_backward special_logsumexp std_mean var_mean", {kComputes}},
  {"ctc_loss", {kComputes, kTrustsArguments}},
  {"cummax cummin", {kPicksAlongDim, kPicksEarlier, kGradientAddsInPlace}},
  {"_cummax_helper _cummin_helper _pad_circular _pad_enum _unsafe_index "
   "_unsafe_masked_index _unsafe_masked_index_put_accumulate "
   "_upsample_lanczos2d_aa_backward _upsample_nearest_exact1d_backward "
   "_upsample_nearest_exact2d_backward _upsample_nearest_exact3d_backward "
   "adaptive_max_pool2d_backward adaptive_max_pool3d_backward constant_pad_nd "
   "cummaxmin_backward index_select index_select_backward "
   "upsample_nearest1d_backward upsample_nearest2d_backward "
   "upsample_nearest3d_backward", {kGradientAddsInPlace}},
  {"cumprod", {kMultiplies, kQuadratic, kRoundsEachStep}},
  {"cumprod_backward", {kQuadratic}},
  {"diff rot90", {kCountsRepeats}},
  {"_dirichlet_grad _standard_gamma_grad", {kApproximates}},
  {"div", {kTakesNumbers, kLowestOverMinusOne}},
  {"divide floor_divide", {kPointwise, kTakesNumbers, kLowestOverMinusOne}},
  {"dropout feature_dropout native_dropout", {kDropsElements}},
  {"_efficient_attention_backward _efficient_attention_forward "
   "_flash_attention_backward _flash_attention_forward "
   "_flash_attention_forward_no_dropout_inplace "
   "_scaled_dot_product_attention_math_for_mps "
   "_scaled_dot_product_efficient_attention_backward "
   "_scaled_dot_product_flash_attention_backward "
   "_scaled_dot_product_flash_attention_for_cpu "
   "_scaled_dot_product_flash_attention_for_cpu_backward",
   {kComputes, kReadsAligned, kUncheckedKeys}},
  {"embedding_bag",
   {kComputes, kWeighsPadding, kReturnsWorkspace, kOwnKernels, kIndicesInNoBag,
    kScalesByWrongCount}},
  {"empty empty_like new_empty resize resize_as", {kReturnsUninitialised}},
  {"empty_permuted empty_strided new_empty_strided",
   {kReturnsUninitialised, kPromisesStrides}},
  {"_fft_c2c _fft_c2r _fft_r2c fft_hfft fft_ifft fft_ihfft istft",
   {kTransform}},
  {"fft_fft fft_irfft fft_rfft", {kTransform, kOwnKernels}},
  {"fft_fft2 fft_hfft2 fft_hfftn fft_ifft2 fft_ifftn fft_ihfft2 fft_ihfftn "
   "fft_irfft2 fft_irfftn fft_rfft2 fft_rfftn", {kTransform, kOverrunsInMkl}},
  {"fft_fftn", {kTransform, kOwnKernels, kOverrunsInMkl}},
  {"fill fill_diagonal full full_like masked_fill new_full", {kStoresNumber}},
  {"fmod gcd lcm remainder", {kLowestOverMinusOne}},
  {"fractional_max_pool2d",
   {kPicksInWindow, kPlacesWindowsInHalf, kGradientAddsInPlace}, 2},
  {"fractional_max_pool2d_backward fractional_max_pool3d_backward",
   {kPlacesWindowsInHalf, kGradientAddsInPlace}},
  {"fractional_max_pool3d",
   {kPicksInWindow, kPlacesWindowsInHalf, kGradientAddsInPlace}, 3},
  {"frexp nextafter view view_copy", {kBitwise}},
  {"frobenius_norm linalg_vector_norm native_norm",
   {kComputes, kDividesByScale}},
  {"_fused_rms_norm layer_norm",
   {kComputes, kDividesByScale, kOwnKernels, kNormalisesLastDims}},
  {"_fused_sgd", {kNeedsDenseOperands, kOverrunsInBfloat}},
  {"gather gather_backward take take_along_dim",
   {kGradientAddsInPlace, kNeedsLongIndex}},
  {"geometric", {kDrawsTrials}},
  {"geqrf", {kSolver, kPackedQr}},
  {"grid_sampler",
   {kComputes, kSpreadsNonfinite, kSamplesGrid, kGradientAddsInPlace,
    kOwnKernels, kSlowPerImage, kNonfiniteGrid, kLargeHalfImage}},
  {"grid_sampler_2d grid_sampler_2d_backward grid_sampler_3d "
   "grid_sampler_3d_backward",
   {kComputes, kSpreadsNonfinite, kSamplesGrid, kGradientAddsInPlace,
    kSlowPerImage, kNonfiniteGrid, kLargeHalfImage}},
  {"group_norm",
   {kComputes, kNormalisesGroups, kDividesByScale, kRoundsGroupMeans,
    kOwnKernels}},
  {"gru lstm rnn_tanh segment_reduce", {kTrustsArguments}},
  {"hash_tensor", {kBitwise, kSpreadsNonfinite}},
  {"histc", {kNeedsFiniteBounds}},
  {"histogramdd", {kComputes, kExponential}},
  {"_histogramdd_from_bin_cts _histogramdd_from_bin_tensors",
   {kComputes, kReturnsEveryResult}},
  {"igamma igammac special_zeta", {kLongSeries}},
  {"index", {kGradientAddsInPlace, kTakesHostIndices}},
  {"index_add", {kAddsInPlace, kGradientAddsInPlace, kStoresNumber}},
  {"index_copy", {kCopiesSlices, kGradientAddsInPlace}},
  {"index_fill", {kGradientAddsInPlace, kStoresNumber}},
  {"index_put", {kPutsAtIndices, kGradientAddsInPlace, kTakesHostIndices}},
  {"_index_put_impl _unsafe_index_put", {kPutsAtIndices, kGradientAddsInPlace}},
  {"index_reduce", {kGradientAddsInPlace, kHangsOnNan}},
  {"instance_norm",
   {kComputes, kNormalisesGroups, kDividesByScale, kOwnKernels, kOnePerChannel,
    kUncheckedStatistics}},
  {"kthvalue", {kPicksAlongDim}},
  {"linalg_cholesky linalg_det linalg_inv linalg_solve",
   {kSolver, kOwnKernels}},
  {"linalg_cholesky_ex linalg_inv_ex linalg_solve_ex",
   {kSolver, kReportsFailure}},
  {"linalg_eig", {kSolver, kEig, kUnorderedEigenvalues, kJacobi}},
  {"_linalg_eigh", {kSolver, kEigh, kJacobi, kReturnsEveryResult}},
  {"linalg_eigh", {kSolver, kEigh, kJacobi, kOwnKernels}},
  {"_linalg_eigvals linalg_eigvals", {kSolver, kUnorderedEigenvalues, kJacobi}},
  {"linalg_eigvalsh linalg_svdvals", {kSolver, kJacobi}},
  {"linalg_ldl_factor", {kSolver, kLdl}},
  {"linalg_ldl_factor_ex", {kSolver, kLdl, kReportsFailure}},
  {"linalg_ldl_solve", {kSolver, kTrustsArguments}},
  {"linalg_lstsq", {kSolver, kReturnsByDriver, kEmptyInput, kUnwrittenPivots}},
  {"linalg_lu", {kSolver, kLu}},
  {"linalg_lu_factor", {kSolver, kPackedLu, kOwnKernels}},
  {"linalg_lu_factor_ex", {kSolver, kPackedLu, kReportsFailure}},
  {"linalg_matrix_norm linalg_norm", {kSolver, kMatrixNorm, kDividesByScale}},
  {"linalg_qr qr", {kSolver, kQr}},
  {"_linalg_svd", {kSolver, kSvd, kJacobi, kReturnsEveryResult}},
  {"linalg_svd", {kSolver, kSvd, kJacobi, kOwnKernels}},
  {"linear", {kComputes, kOwnKernels, kFastPaths}},
  {"linspace", {kSpacesPoints, kStoresNumber}},
  {"log_sigmoid", {kPointwise, kOwnKernels}},
  {"logcumsumexp", {kComputes, kRunningLogSum}},
  {"logit logit_backward", {kCrossedBounds}},
  {"logspace", {kSpacesPoints, kRaisesBase, kStoresNumber}},
  {"lu_unpack", {kTrustsArguments, kWritesTriangles}},
  {"_lu_with_info", {kSolver, kPackedLu, kPublicName}},
  {"matmul", {kOwnKernels, kFastPaths}},
  {"max min", {kPointwiseByOverload}},
  {"max_pool1d",
   {kPicksInWindow, kGradientAddsInPlace, kOwnKernels, kWindowSkipsInput}, 1},
  {"max_pool1d_with_indices",
   {kPicksInWindow, kGradientAddsInPlace, kReturnsIndices, kOwnKernels,
    kWindowSkipsInput}, 1},
  {"max_pool2d",
   {kPicksInWindow, kGradientAddsInPlace, kOwnKernels, kWindowSkipsInput}, 2},
  {"max_pool2d_backward max_pool2d_with_indices_backward",
   {kGradientAddsInPlace, kWindowSkipsInput}, 2},
  {"max_pool3d",
   {kPicksInWindow, kGradientAddsInPlace, kOwnKernels, kWindowSkipsInput}, 3},
  {"max_pool3d_with_indices_backward",
   {kGradientAddsInPlace, kWindowSkipsInput}, 3},
  {"max_unpool2d", {kUnpools, kGradientAddsInPlace}, 2},
  {"max_unpool3d", {kUnpools, kGradientAddsInPlace}, 3},
  {"median nanmedian", {kPicksAlongDim, kSortsExpanded}},
  {"mode", {kPicksAlongDim, kPicksFrequent, kSpreadsNonfinite}},
  {"msort nanquantile quantile", {kSharesGradient}},
  {"multi_margin_loss multi_margin_loss_backward soft_margin_loss "
   "soft_margin_loss_backward", {kComputes, kEmptyInput}},
  {"multilabel_margin_loss multilabel_margin_loss_backward "
   "multilabel_margin_loss_forward", {kComputes, kQuadratic, kEmptyInput}},
  {"multinomial", {kDrawsCategories}},
  {"multiply subtract", {kPointwise, kTakesNumbers}},
  {"native_batch_norm",
   {kComputes, kNormalisesGroups, kDividesByScale, kUncheckedStatistics}},
  {"native_group_norm", {kComputes, kNormalisesGroups, kDividesByScale}},
  {"native_group_norm_backward", {kComputes, kNormalisesGroups}},
  {"native_layer_norm", {kComputes, kDividesByScale, kNormalisesLastDims}},
  {"_native_multi_head_attention _scaled_dot_product_efficient_attention "
   "_scaled_dot_product_flash_attention",
   {kAttention, kComputes, kFastPaths, kReadsAligned, kScalesMask,
    kUncheckedKeys}},
  {"nll_loss", {kComputes, kOwnKernels}},
  {"nll_loss2d nll_loss_nd", {kComputes, kTotalsImages, kOwnKernels}},
  {"nuclear_norm", {kSolver, kDividesByScale}},
  {"one_hot", {kIndexesWithSelf, kOwnKernels}},
  {"_pack_padded_sequence", {kReturnsOnHost}},
  {"pad", {kGradientAddsInPlace, kOwnKernels, kHangsOnLongSides}},
  {"pdist", {kComputes, kSpreadsNonfinite, kEmptyGradient}},
  {"pixel_shuffle pixel_unshuffle", {kEmptyInput}},
  {"poisson", {kDrawsEvents}},
  {"poisson_nll_loss", {kComputes, kOwnKernels, kRoundsBetweenKernels}},
  {"polygamma", {kHasPoles, kLongSeries}},
  {"pow", {kComputes, kComplexPower}},
  {"prod", {kMultiplies}},
  {"put", {kPutsFlat}},
  {"rand rand_like uniform", {kDrawsReals}},
  {"randint randint_like random", {kDrawsIntegers}},
  {"randperm", {kDrawsPermutation}},
  {"range", {kRunsOnCpu, kInexactSteps, kStepCutToZero}},
  {"reflection_pad1d reflection_pad1d_backward reflection_pad2d "
   "reflection_pad2d_backward reflection_pad3d reflection_pad3d_backward "
   "replication_pad1d replication_pad1d_backward replication_pad2d "
   "replication_pad2d_backward replication_pad3d replication_pad3d_backward",
   {kGradientAddsInPlace, kHangsOnLongSides, kUncheckedRank}},
  {"_reshape_alias _reshape_alias_copy as_strided as_strided_copy "
   "as_strided_scatter is_set_to", {kReadsLayout}},
  {"rms_norm",
   {kComputes, kSpreadsNonfinite, kDividesByScale, kOwnKernels,
    kNormalisesLastDims}},
  {"_sample_dirichlet _standard_gamma exponential log_normal",
   {kDrawsPositive}},
  {"scaled_dot_product_attention",
   {kAttention, kComputes, kOwnKernels, kFastPaths, kReadsAligned, kScalesMask,
    kUncheckedKeys, kDividesByHeads}},
  {"_scaled_dot_product_attention_math",
   {kComputes, kOwnKernels, kReadsAligned, kUncheckedKeys}},
  {"scatter", {kScatters, kNeedsLongIndex}},
  {"scatter_add", {kAddsInPlace, kNeedsLongIndex, kExpandedIndex}},
  {"scatter_reduce", {kNeedsLongIndex, kExpandedIndex}},
  {"set", {kReplacesStorage, kReadsLayout}},
  {"sigmoid tan tanh", {kSaturates}},
  {"sinc", {kSinc}},
  {"sort", {kSorts}},
  {"special_chebyshev_polynomial_t special_chebyshev_polynomial_u "
   "special_chebyshev_polynomial_v special_chebyshev_polynomial_w "
   "special_hermite_polynomial_h special_hermite_polynomial_he "
   "special_laguerre_polynomial_l special_legendre_polynomial_p "
   "special_shifted_chebyshev_polynomial_t "
   "special_shifted_chebyshev_polynomial_u "
   "special_shifted_chebyshev_polynomial_v "
   "special_shifted_chebyshev_polynomial_w",
   {kSpreadsNonfinite, kUnsignedDegree}},
  {"special_gammainc special_gammaincc", {kPointwise, kLongSeries}},
  {"special_logit", {kPointwise, kCrossedBounds}},
  {"special_polygamma", {kPointwise, kHasPoles, kLongSeries}},
  {"special_sinc", {kPointwise, kSinc}},
  {"stft", {kTransform, kOwnKernels, kHangsOnLongSides}},
  {"svd", {kSolver, kSvd, kReturnsV, kJacobi}},
  {"threshold", {kSelects}},
  {"_to_copy", {kPublicName, kCrossesDevices}},
  {"topk", {kSorts, kTopNoneOfScalar}},
  {"tril triu", {kFoldsBatchDims}},
  {"triplet_margin_loss", {kComputes, kEmptyInput, kRoundsBetweenKernels}},
  {"_unique",
   {kListsInAnyOrder, kSpreadsNonfinite, kReturnsEveryResult,
    kReturnsWhenAsked}},
  {"_unique2",
   {kListsInAnyOrder, kSpreadsNonfinite, kPublicName, kReturnsWhenAsked}},
  {"unique_consecutive", {kSpreadsNonfinite, kReturnsWhenAsked}},
  {"unique_dim",
   {kSpreadsNonfinite, kReturnsWhenAsked, kSlowPerElement, kSortsNanRows}},
  {"unique_dim_consecutive",
   {kSpreadsNonfinite, kReturnsWhenAsked, kSlowPerElement}},
  {"upsample_bicubic2d",
   {kComputes, kSpreadsNonfinite, kGradientAddsInPlace, kInterpolates,
    kOwnKernels, kOverrunsInBytes, kIgnoresFactor, kCubic}},
  {"_upsample_bicubic2d_aa",
   {kComputes, kSpreadsNonfinite, kGradientAddsInPlace, kInterpolates,
    kPublicName, kOwnKernels, kOverrunsInBytes, kIgnoresFactor, kOneColumn,
    kCubic}},
  {"_upsample_bicubic2d_aa_backward upsample_bicubic2d_backward",
   {kComputes, kSpreadsNonfinite, kGradientAddsInPlace, kOverrunsInBytes,
    kCubic}},
  {"upsample_bilinear2d",
   {kComputes, kSpreadsNonfinite, kGradientAddsInPlace, kInterpolates,
    kOwnKernels, kOverrunsInBytes, kIgnoresFactor}},
  {"_upsample_bilinear2d_aa",
   {kComputes, kSpreadsNonfinite, kGradientAddsInPlace, kInterpolates,
    kPublicName, kOwnKernels, kOverrunsInBytes, kIgnoresFactor, kOneColumn}},
  {"_upsample_bilinear2d_aa_backward upsample_bilinear2d_backward",
   {kComputes, kSpreadsNonfinite, kGradientAddsInPlace, kOverrunsInBytes}},
  {"_upsample_lanczos2d_aa",
   {kGradientAddsInPlace, kInterpolates, kPublicName, kOwnKernels,
    kIgnoresFactor, kOneColumn}},
  {"upsample_linear1d upsample_trilinear3d",
   {kComputes, kSpreadsNonfinite, kGradientAddsInPlace, kInterpolates,
    kOwnKernels, kIgnoresFactor}},
  {"upsample_linear1d_backward upsample_trilinear3d_backward",
   {kComputes, kSpreadsNonfinite, kGradientAddsInPlace}},
  {"upsample_nearest1d upsample_nearest2d upsample_nearest3d",
   {kGradientAddsInPlace, kOwnKernels, kIgnoresFactor}},
  {"_upsample_nearest_exact1d _upsample_nearest_exact2d "
   "_upsample_nearest_exact3d",
   {kGradientAddsInPlace, kPublicName, kOwnKernels, kIgnoresFactor}},
  {"_weight_norm", {kComputes, kDividesByScale, kPublicName, kTrustsArguments}},
  {"where", {kPointwiseByOverload, kStoresNumber}},
};}
// clang-format on

} // namespace

const std::map<std::string, Traits, std::less<>>& op_table() {
  static const auto table = [] {
    std::map<std::string, Traits, std::less<>> made;
    for (const Row& row : rows()) {
      std::istringstream ops(row.ops);
      for (std::string op; ops >> op;) {
        if (!made.emplace(
                     op,
                     Traits{.window_dims = row.window_dims, .rules = row.rules})
                 .second) {
          throw std::logic_error(op + " has two rows of op rules");
        }
      }
    }
    return made;
  }();
  return table;
}

bool op_has(std::string_view op, const Rule& rule) {
  auto row = op_table().find(op_base_name(op));
  return row != op_table().end() && row->second.has(rule);
}

Traits traits_of(const std::string& name) {
  auto row = op_table().find(name);
  Traits traits = row == op_table().end() ? Traits() : row->second;
  traits.name = name;
  traits.pointwise = traits.has(kPointwise);
  traits.backward = has_any_of(name, {"_backward"});
  // Two underscores mark one of Python's operators.
  traits.internal = !traits.has(kPublicName) && !name.starts_with("__") &&
      (traits.backward || name.starts_with('_') ||
       name.starts_with("native_") || name.ends_with("_forward"));
  traits.returns_workspace = traits.has(kReturnsWorkspace) ||
      (traits.internal && !traits.backward && !traits.has(kReturnsEveryResult));
  return traits;
}

std::string_view name_of(Topic topic) {
  constexpr std::array kNames{"family", "exactness",   "choice",    "support",
                              "budget", "results",     "arguments", "cost",
                              "hazard", "no reference"};
  return kNames.at(static_cast<std::size_t>(topic));
}

} // namespace mpsgate::engine
