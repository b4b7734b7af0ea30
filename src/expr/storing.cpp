// The choice of what to store takes three sweeps over the graph: forwards to find each value's
// shape and cost, backwards to find its uses and decide whether to store it, and forwards again to
// build it once for each use.
#include "expr/storing.hpp"

#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "expr/cpu/seams.hpp"
#include "expr/window.hpp"

namespace sennit::expr {
namespace {

// Writing a value and reading it back takes about as long as this many additions. It is enough
// that the layer norms, and a GPU's softmax, recompute their terms.
constexpr i64 cost_of_storing = 32;
// The CPU runs a chain of row operations in tiles, where a stored value never leaves the cache.
constexpr i64 cost_of_storing_in_a_tile = 16;
constexpr i64 longest_tiled_row = i64{1} << 17;
// A value of this many elements may be stored even if every array of the calculation is smaller.
constexpr i64 always_storable_elements = i64{1} << 22;

/// Says when slow functions of a small, broadcast operand get a pass of their own, rather than
/// being recomputed for each repeat of it.
struct BroadcastPolicy {
  int least_slow_functions;
  /// The fewest repeated elements that pay for another pass.
  i64 least_elements;
};
constexpr BroadcastPolicy cpu_broadcasts{1, i64{1} << 13};
// A GPU computes a few slow functions in the time that it waits for memory.
constexpr BroadcastPolicy gpu_broadcasts{4, i64{1} << 22};

/// A use is a place where a value is computed: a pass, the number of elements that it covers, and
/// the view (see window.hpp) through which it reads the value, if any.
struct Use {
  int pass;
  i64 elements;
  std::optional<Window> window{};

  friend bool operator<(const Use& a, const Use& b) {
    return a.pass != b.pass ? a.pass < b.pass : a.window < b.window;
  }
};

/// What is known about one node.
struct NodeInfo {
  NodePtr node;
  /// The value's shape, with length 1 along the axes on which it does not vary.
  Dims shape{};
  /// How many passes must come before the one that computes it.
  int level = 0;
  /// Both counts include the values behind pending views, and assume that nothing else is stored.
  int cost = 0;
  int slow_functions = 0;
  /// Whether the value is simple integer arithmetic on positions, as the indices of a pad are.
  bool is_index = false;
  /// How much of `cost` is spent on such indices.
  int index_cost = 0;
  /// This maps each use to the rewritten node that gives the value there.
  std::map<const Use*, NodePtr> uses{};
  /// If the value is stored, the use that stores it.
  const Use* storing = nullptr;
};

/// Returns the view of an operand that a use reads. Its broadcast axes get length 1, so that it
/// also fits the shape of a stored value.
Array seen_by(const Use& use, const Array& operand) {
  const Array seen = use.window ? use.window->onto(operand).value() : operand;
  return restride(seen, seen.dtype(), varying_shape(seen), seen.strides());
}

/// Whether a window can move onto every operand of a value. It gives up on a large graph.
bool accepts_window(const Node& value, const Window& window) {
  if (!window.merges_axes()) return true;
  std::unordered_set<const Node*> seen{&value};
  for (std::vector<const Node*> waiting{&value}; !waiting.empty();) {
    const Node& node = *waiting.back();
    waiting.pop_back();
    if (std::ssize(seen) > max_instructions || (node.array && !window.onto(*node.array)))
      return false;
    for (const NodePtr& arg : node.args) {
      if (arg && seen.insert(arg.get()).second) waiting.push_back(arg.get());
    }
  }
  return true;
}

bool reduces_short_rows(const Stage& stage) {
  return stage.fold && !stage.shape.empty() && stage.result_shape.back() < stage.shape.back() &&
         folded_count(stage.shape, stage.result_shape) <= longest_tiled_row;
}

class StorePlanner {
 public:
  explicit StorePlanner(bool for_cpu)
      : for_cpu_(for_cpu), broadcasts_(for_cpu ? cpu_broadcasts : gpu_broadcasts) {}

  std::vector<NodePtr> rewrite(std::vector<Goal>& goals) {
    std::vector<const Use*> goal_uses;
    goal_uses.reserve(goals.size());
    for (const Goal& goal : goals) goal_uses.push_back(add_goal(goal));
    for (auto node_info = order_.rbegin(); node_info != order_.rend(); ++node_info)
      pass_uses_down(**node_info);
    for (NodeInfo* node_info : order_) build(*node_info);
    for (std::size_t i = 0; i < goals.size(); ++i) {
      goals[i].value = rebuilt(goals[i].value, goal_uses[i]);
    }
    return std::move(stages_);
  }

 private:
  /// This records a call, or a stage that really is stored: the use that computes it, and a load of
  /// its rewritten form.
  struct KeptStage {
    const Use* use = nullptr;
    NodePtr load{};
  };

  const Use* add_goal(const Goal& goal) {
    const std::array roots{goal.value.value().real, goal.value.value().imag};
    int level = 0;
    for (const NodePtr& root : roots) level = std::max(level, root ? survey(root).level : 0);
    most_stored_elements_ = std::max(most_stored_elements_, product(goal.shape));
    const Use* use = shared_pass(level, goal.shape);
    for (const NodePtr& root : roots) add_use(root, use);
    return use;
  }

  /// Describes a node and all that it depends on. It does not recurse, since graphs can be deep.
  const NodeInfo& survey(const NodePtr& root) {
    for (std::vector<const NodePtr*> waiting{&root}; !waiting.empty();) {
      const NodePtr& node = *waiting.back();
      const std::size_t before = waiting.size();
      const auto need = [&](const NodePtr& part) {
        if (part && !infos_.contains(part.get())) waiting.push_back(&part);
      };
      std::ranges::for_each(node->args, need);
      if (const Stage* stage = stage_read_by(*node)) {
        need(stage->value);
        need(stage->primary);
      }
      if (const Call* call = call_read_by(*node)) {
        for (const auto& [input, shape] : call->inputs) need(input);
      }
      if (waiting.size() > before) continue;
      waiting.pop_back();
      if (!infos_.contains(node.get())) order_.push_back(&describe(node));
    }
    return infos_.at(root.get());
  }

  NodeInfo& describe(const NodePtr& node) {
    NodeInfo& node_info = infos_[node.get()];
    node_info.node = node;
    node_info.cost = cost_of(node->op);
    node_info.slow_functions = is_slow(node->op) ? 1 : 0;
    const auto include = [&](const NodeInfo& part) {
      node_info.level = std::max(node_info.level, part.level);
      node_info.cost = std::min(node_info.cost + part.cost, greatest_cost);
      node_info.index_cost = std::min(node_info.index_cost + part.index_cost, greatest_cost);
      node_info.slow_functions =
          std::min(node_info.slow_functions + part.slow_functions, greatest_cost);
    };
    const Stage* stage = stage_read_by(*node);
    if (node->array) node_info.shape = varying_shape(*node->array);
    if (stage != nullptr && stage->is_optional) {
      include(infos_.at(stage->value.get()));
    } else if (const Call* call = call_read_by(*node)) {
      most_stored_elements_ = std::max(most_stored_elements_, product(call->shape));
      for (const auto& [input, shape] : call->inputs)
        node_info.level = std::max(node_info.level, infos_.at(input.get()).level + 1);
    } else if (node->op == Op::load || node->op == Op::gather) {
      most_stored_elements_ = std::max(most_stored_elements_, product(node_info.shape));
      if (stage != nullptr) node_info.level = infos_.at(stage->value.get()).level + 1;
    }
    node_info.is_index = !is_floating(node->type) && !is_slow(node->op) && node->op != Op::load &&
                         node->op != Op::gather;
    for (const NodePtr& arg : node->args) {
      if (!arg) continue;
      const NodeInfo& part = infos_.at(arg.get());
      include(part);
      widen(node_info.shape, part.shape);
      node_info.is_index = node_info.is_index && part.is_index;
    }
    if (node_info.is_index) node_info.index_cost = node_info.cost;
    return node_info;
  }

  /// Returns the pass for a result. Results of equal level and shape share one, while it has room.
  const Use* shared_pass(int level, const Dims& shape) {
    auto& [use, results] = open_passes_[{level, {shape.begin(), shape.end()}}];
    if (results++ % max_reductions == 0) use = new_pass(shape);
    return use;
  }

  const Use* new_pass(const Dims& shape) {
    return &*uses_.insert({passes_++, product(shape)}).first;
  }

  void add_use(const NodePtr& node, const Use* use) {
    if (node) infos_.at(node.get()).uses.try_emplace(use);
  }

  /// Whether the CPU will skip the value's index arithmetic, by cutting its passes at their seams
  /// (see cpu/seams.hpp). Stored indices would hide those seams. Reductions are never cut.
  bool skips_indices(const NodeInfo& node_info) const {
    const auto reduces = [&](const auto& entry) {
      return reducing_passes_.contains(entry.first->pass);
    };
    // Each use becomes an operand of the pass.
    return for_cpu_ && std::ssize(node_info.uses) <= max_operands / 2 &&
           node_info.cost < greatest_cost && std::ranges::none_of(node_info.uses, reduces) &&
           (node_info.is_index || host::can_gain_from_seams(node_info.shape));
  }

  /// Whether the value is slow enough and large enough to pay for a pass, and its uses can form a
  /// row chain: each reads it as it is, and some reduce it, but only along short rows.
  bool gains_from_a_tile(const NodeInfo& node_info) const {
    const i64 size = product(node_info.shape);
    if (node_info.slow_functions == 0 || size < broadcasts_.least_elements) return false;
    bool is_reduced = false;
    for (const auto& [use, built] : node_info.uses) {
      if (use->window || use->elements != size) return false;
      if (!reducing_passes_.contains(use->pass)) continue;
      if (!tiled_passes_.contains(use->pass)) return false;
      is_reduced = true;
    }
    return is_reduced;
  }

  bool is_worth_storing(const NodeInfo& node_info) const {
    const i64 size = product(node_info.shape);
    const i64 cost = node_info.cost - (skips_indices(node_info) ? node_info.index_cost : 0);
    // The CPU's gathers are slow, so it may store a padded array, which outgrows its source.
    const bool may_be_padded = for_cpu_ && node_info.index_cost > 0;
    const i64 most_elements = most_stored_elements_ * (may_be_padded ? 2 : 1);
    // A pending view passes its uses on to the value behind it, which decides for itself.
    if (node_info.node->op == Op::load || cost <= trivial_cost || size > most_elements)
      return false;
    const i64 price = gains_from_a_tile(node_info) ? cost_of_storing_in_a_tile : cost_of_storing;
    if ((std::ssize(node_info.uses) - 1) * cost > price) return true;
    const auto repeats_it = [&](const auto& entry) {
      return entry.first->elements > 4 * size + broadcasts_.least_elements;
    };
    return size > 1 && node_info.slow_functions >= broadcasts_.least_slow_functions &&
           std::ranges::any_of(node_info.uses, repeats_it);
  }

  /// Returns the use that a pending view makes of the value behind it, or null if that is stored.
  const Use* use_behind_view(const Node& node, const Stage& stage, const Use& use) {
    if (!stage.is_optional) return nullptr;
    const Window window(stage.shape, seen_by(use, *node.array));
    return accepts_window(*stage.value, window)
               ? &*uses_.insert({use.pass, use.elements, window}).first
               : nullptr;
  }

  void pass_uses_down(NodeInfo& node_info) {
    const Node& node = *node_info.node;
    const Stage* stage = stage_read_by(node);
    const auto pass_down = [&](const Use* use) {
      for (const NodePtr& arg : node.args) add_use(arg, use);
      if (const Call* call = call_read_by(node);
          call != nullptr && kept_calls_[call].use == nullptr) {
        kept_calls_[call].use = new_pass({});
        for (const auto& [input, shape] : call->inputs) add_use(input, kept_calls_[call].use);
      }
      if (stage == nullptr) return;
      if (const Use* behind = use_behind_view(node, *stage, *use))
        return add_use(stage->value, behind);
      KeptStage& kept = kept_stages_[stage];
      if (kept.use != nullptr) return;
      kept.use = shared_pass(infos_.at(stage->value.get()).level, stage->shape);
      if (stage->fold) reducing_passes_.insert(kept.use->pass);
      if (for_cpu_ && reduces_short_rows(*stage)) tiled_passes_.insert(kept.use->pass);
      add_use(stage->value, kept.use);
      add_use(stage->primary, kept.use);
    };
    if (is_worth_storing(node_info))
      return pass_down(node_info.storing = new_pass(node_info.shape));
    for (const auto& [use, built] : node_info.uses) pass_down(use);
  }

  NodePtr built(const NodePtr& node, const Use* use) const {
    return node ? infos_.at(node.get()).uses.at(use) : nullptr;
  }

  Expr rebuilt(const Expr& x, const Use* use) const {
    Value value = x.value();
    value.real = built(value.real, use);
    value.imag = built(value.imag, use);
    return make(std::move(value));
  }

  // The schedule visits the stages in order, so they add nothing to the depth of its recursion.
  static NodePtr finished(Node node) {
    node.depth = 0;
    return std::make_shared<const Node>(std::move(node));
  }

  const NodePtr& add_stage(Stage stage) { return stages_.emplace_back(load_of(std::move(stage))); }

  /// Returns the same view, but of the stage's rewritten form.
  Array redirected(const Array& view, const Stage& stage) {
    KeptStage& kept = kept_stages_.at(&stage);
    if (!kept.load) {
      Stage fresh = stage;
      fresh.value = built(stage.value, kept.use);
      fresh.primary = built(stage.primary, kept.use);
      fresh.is_optional = false;
      kept.load = add_stage(std::move(fresh));
    }
    return restride(*kept.load->array, view.dtype(), view.shape(), view.strides(),
                    view.byte_offset());
  }

  Array redirected(const Array& view, const Call& call) {
    KeptStage& kept = kept_calls_.at(&call);
    if (!kept.load) {
      Call fresh = call;
      for (auto& [input, shape] : fresh.inputs) input = built(input, kept.use);
      const NodePtr result = result_of(std::move(fresh), Device()).value().real;
      kept.load = stages_.emplace_back(result->op == Op::load ? result : result->args[0]);
    }
    return restride(*kept.load->array, view.dtype(), view.shape(), view.strides(),
                    view.byte_offset());
  }

  NodePtr computed(const NodeInfo& node_info, const Use* use) {
    const Node& node = *node_info.node;
    const Stage* stage = stage_read_by(node);
    if (const Use* behind = stage != nullptr ? use_behind_view(node, *stage, *use) : nullptr)
      return built(stage->value, behind);
    Node fresh = node;
    for (NodePtr& arg : fresh.args) arg = built(arg, use);
    if (node.array) {
      const Array operand = seen_by(*use, *node.array);
      const Call* call = call_read_by(node);
      fresh.array = stage != nullptr  ? redirected(operand, *stage)
                    : call != nullptr ? redirected(operand, *call)
                                      : operand;
    }
    const bool is_unchanged = !node.array && fresh.args == node.args;
    return is_unchanged ? node_info.node : finished(std::move(fresh));
  }

  void build(NodeInfo& node_info) {
    if (node_info.storing == nullptr) {
      for (auto& [use, result] : node_info.uses) result = computed(node_info, use);
      return;
    }
    const NodePtr whole = add_stage({.value = computed(node_info, node_info.storing),
                                     .shape = node_info.shape,
                                     .result_shape = node_info.shape});
    for (auto& [use, result] : node_info.uses)
      result =
          finished({.op = Op::load, .type = whole->type, .array = seen_by(*use, *whole->array)});
  }

  bool for_cpu_;
  BroadcastPolicy broadcasts_;
  /// This limits the size of stored values, so that a huge lazy one still needs no memory.
  i64 most_stored_elements_ = always_storable_elements;
  std::unordered_map<const Node*, NodeInfo> infos_;
  /// The nodes are listed here so that each comes after those that it needs.
  std::vector<NodeInfo*> order_;
  std::set<Use> uses_;
  int passes_ = 0;
  std::set<int> reducing_passes_;
  /// The reducing passes that the CPU can run a tile of rows at a time.
  std::set<int> tiled_passes_;
  /// For each level and shape, the latest pass and the number of results so far.
  std::map<std::pair<int, std::vector<i64>>, std::pair<const Use*, int>> open_passes_;
  std::unordered_map<const Stage*, KeptStage> kept_stages_;
  std::unordered_map<const Call*, KeptStage> kept_calls_;
  std::vector<NodePtr> stages_;
};

}  // namespace

std::vector<NodePtr> store_costly_values(std::vector<Goal>& goals, bool for_cpu) {
  const auto has_choices = [&](const Goal& goal) {
    const auto in = [&](const NodePtr& root) {
      return root && (root->has_costly_part || (goals.size() > 1 && root->cost > trivial_cost));
    };
    return in(goal.value.value().real) || in(goal.value.value().imag);
  };
  if (std::ranges::none_of(goals, has_choices)) return {};
  return StorePlanner(for_cpu).rewrite(goals);
}

}  // namespace sennit::expr
