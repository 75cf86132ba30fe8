// One layer of BERT, evaluated on frozen weights.
#include "../../examples/models/bert.hpp"

namespace el = einloom;
using weights = decltype(models::read_bert_layer(models::reader<models::made_up>{}, {}));

void layer(el::tensor<float, 3>& y, const el::tensor<float, 3>& x, const el::tensor<bool, 2>& mask,
           const weights& w, el::index_t heads) {
  el::prepare(y, models::bert_layer(x, mask, el::freeze(w), heads)).run();
}
