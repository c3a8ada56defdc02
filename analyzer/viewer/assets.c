#include "analyzer/viewer/assets.h"

QP_DECLARE_REGISTRY(qp_assets);

const char *qp_asset_text(const char *name)
{
	QP_FOR_EACH_REGISTERED(struct qp_asset, asset, qp_assets)
		if (g_str_equal(asset->name, name))
			return asset->text;
	return NULL;
}
